"""Things that refuse a change, where it would have no effect."""

from typing import Any, NoReturn, TypeVar

K = TypeVar("K")
V = TypeVar("V")


def _refuse(*_: object, **__: object) -> NoReturn:
    raise TypeError("this is a read-only view of a model, which a change would not reach; change a copy")


class ReadOnlyDict(dict[K, V]):
    """Its copies and pickles are plain dicts."""

    __setitem__ = __delitem__ = __ior__ = clear = pop = popitem = setdefault = update = _refuse

    def __reduce__(self) -> tuple[Any, ...]:
        return dict, (dict(self),)


class ReadOnlyList(list[V]):
    """Its copies and pickles are plain lists."""

    __setitem__ = __delitem__ = __iadd__ = __imul__ = _refuse
    append = clear = extend = insert = pop = remove = reverse = sort = _refuse

    def __reduce__(self) -> tuple[Any, ...]:
        return list, (list(self),)


class FixedOptions:
    """For a model whose options are settled when it is made. Setting `index.k1` would silently do nothing."""

    def __setattr__(self, name: str, value: object) -> None:
        # A method may be replaced, as a mock does.
        if not name.startswith("_") and not callable(getattr(type(self), name, None)):
            raise AttributeError(
                f"{name} cannot be set on a {type(self).__name__}; give options where it is made or called"
            )
        super().__setattr__(name, value)
