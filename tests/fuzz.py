"""Fuzzes one of `parsers.TARGETS` with atheris: fuzz.py TARGET FOLDER [libFuzzer's flags]. See `make fuzz`."""

import random
import sys
import tempfile
from contextlib import suppress
from pathlib import Path

import atheris
from parsers import TARGETS


def main(name, folder, *flags):
    target, inputs = TARGETS[name], Path(folder, name)
    inputs.mkdir(parents=True, exist_ok=True)
    scratch = Path(tempfile.mkdtemp())
    for number, seed in enumerate(target.seeds(scratch)):
        (inputs / f"seed-{number}").write_bytes(seed)

    def mutate(data, most, seed):
        lottery = random.Random(seed)
        if lottery.random() < 0.6:
            # It fails on a file that has lost its structure.
            with suppress(Exception):
                return target.mutate(data, lottery)[:most]
        return atheris.Mutate(data, most)

    arguments = [sys.argv[0], str(inputs), f"-artifact_prefix={inputs}-", *flags]
    atheris.Setup(
        arguments, lambda data: target.run(data, scratch), custom_mutator=mutate, internal_libfuzzer=False
    )
    atheris.Fuzz()


if __name__ == "__main__":
    main(*sys.argv[1:])
