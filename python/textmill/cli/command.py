"""What every command shares."""

import functools
import os
import re
import sys
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack
from typing import Any

import click
from click.core import ParameterSource

import textmill as tm
from textmill._base import check, extras
from textmill.cli import show
from textmill.cli.show import Row

Function = Callable[..., Any]
Decorator = Callable[[Function], Function]

# This is the exit status of a program that SIGPIPE ends.
PIPE_CLOSED = 141
COUNT = click.IntRange(1)
# These flags are not named after their parameters.
_FLAGS = {"drop_labels": "--drop-label", "special_tokens": "--special-token", "budget": "--memory"}
# This type marks a parameter that names an input model, so that `require_room` refuses to overwrite it.
MODEL_FILE = click.types.StringParamType()


class _Command(click.Command):
    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        """click would keep only the last value of an option that is given twice."""
        _, _, given = self.make_parser(ctx).parse_args(list(args))
        for option, times in Counter(given).items():
            if times > 1 and isinstance(option, click.Option) and not (option.multiple or option.is_flag):
                raise click.UsageError(f"{option.opts[-1]} is given {times} times, but takes one value")
        return super().parse_args(ctx, args)


def unused(reason: str, *names: str) -> None:
    """Refuses any of these parameters that the user has given."""
    context = click.get_current_context()
    for option in context.command.params:
        if option.name in names and context.get_parameter_source(option.name) is ParameterSource.COMMANDLINE:
            raise click.UsageError(f"{option.opts[-1]} cannot apply: {reason}")


def command(example: str, group: click.Group | None = None) -> Callable[[Function], click.Command]:
    """Makes a command of a function that yields its results."""

    def decorate(function: Function) -> click.Command:
        @functools.wraps(function)
        def run(as_json: bool, threads: int | None, memory: str | None, **arguments: Any) -> None:
            try:
                tm.set_threads(threads)
                tm.set_memory(memory)
                show.results(function(**arguments), as_json)
                sys.stdout.flush()
            except BrokenPipeError:
                show.fall_silent()
                sys.exit(PIPE_CLOSED)
            except tm.Error as error:
                raise click.ClickException(_with_flags(str(error), made)) from None

        make_command = group.command if group else click.command
        made = make_command(cls=_Command, epilog=f"\b\nExample:\n  textmill {example}")(run)
        made.params += [
            click.Option(["--json", "as_json"], is_flag=True, help="Give the results as JSON Lines."),
            click.Option(["--threads"], type=int, metavar="N", help="By default, all cores."),
            click.Option(
                ["--memory"], metavar="SIZE", help="Past about this, such as 2GB, use temporary files."
            ),
        ]
        return made

    return decorate


def _with_flags(message: str, command: click.Command) -> str:
    """Errors name Python's parameters; here they are flags."""
    own = [flag for parameter in command.params for flag in parameter.opts if flag.startswith("--")]
    flags = {flag[2:].replace("-", "_"): flag for flag in own} | _FLAGS
    given = rf"""(?<![^ (])({"|".join(flags)})(?:=('?)([\w".-]*)\2|(?= must be))"""
    return re.sub(given, lambda found: f"{flags[found[1]]} {found[3] or ''}".rstrip(), message)


def options(*decorators: Decorator) -> Decorator:
    return lambda function: functools.reduce(
        lambda inner, outer: outer(inner), reversed(decorators), function
    )


def gathered(name: str, settings: dict[str, dict[str, Any]], make: Function = dict) -> Decorator:
    """Adds options, and passes what `make` makes of those that were given as one argument."""

    def decorate(function: Function) -> Function:
        @functools.wraps(function)
        def gather(**arguments: Any) -> Any:
            values = {option: arguments.pop(option) for option in settings}
            given = {option: value for option, value in values.items() if value is not None and value != ()}
            return function(**{name: make(**given)}, **arguments)

        flags = (
            click.option(
                _FLAGS.get(option, f"--{option.replace('_', '-')}"), option, **{"default": None} | each
            )
            for option, each in settings.items()
        )
        return options(*flags)(gather)

    return decorate


def scheduler_option(function: Function) -> Function:
    """For a command whose work a cluster can do."""

    @click.option(
        "--scheduler", metavar="ADDRESS", help="Work on this Dask cluster, such as tcp://host:8786."
    )
    @functools.wraps(function)
    def on_cluster(scheduler: str | None, **arguments: Any) -> Iterator[Row]:
        with ExitStack() as stack:
            if scheduler is not None:
                client = extras.require("distributed", "cluster", "a cluster").Client(
                    scheduler, set_as_default=False
                )
                stack.enter_context(tm.on_cluster(stack.enter_context(client)))
            yield from function(**arguments)

    return on_cluster


def output(help: str, *, required: bool = True, metavar: str = "FILE") -> Decorator:
    return options(
        click.option("-o", "--output", metavar=metavar, required=required, help=help),
        click.option("--force", is_flag=True, help="Replace an output that exists."),
    )


def require_room(outputs: Iterable[str | None], force: bool, inputs: Iterable[str] = ()) -> None:
    """Before any work, so that an output that cannot be written costs no wait."""
    paths = [check.path(path) for path in outputs if path is not None]
    if not paths:
        unused("there is no output to replace", "force")
    context = click.get_current_context()
    models = [context.params[str(each.name)] for each in context.command.params if each.type is MODEL_FILE]
    check.outputs(paths, [*inputs, *filter(None, models)])
    for path in paths:
        if os.path.lexists(path) and not force:
            raise tm.InputError(f"{path} exists; pass --force to replace it")
        if not os.path.isdir(folder := os.path.dirname(path) or os.curdir):
            raise tm.InputError(f"there is no folder {folder} to write {path} in")


def saved(model: Any, path: str) -> Row:
    model.save(path)
    return {"saved": path, "model": repr(model)}


def extension(path: str) -> str:
    """Beneath that of any compression. The import waits, so that `--help` need not load the core."""
    from textmill import _core

    return _core.extension(path)
