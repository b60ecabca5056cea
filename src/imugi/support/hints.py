"""What compiled code gets when it imports the names of type hints.

It never reads an annotation, and `typing` takes a tenth of a short run to import. The source still
imports from `typing`: native/loading.c turns that here. A name that is missing comes from there.
Interpreted modules on the way of a compilation take `TYPE_CHECKING` from here themselves.
"""

TYPE_CHECKING = False
Any = ClassVar = Final = NoReturn = Self = TypeAlias = annotations = object
cast = final = i64 = mypyc_attr = None  # mypyc has carried these out.


def TypeVar(name: str, bound: object = None) -> object:
    return object


class Generic:
    __slots__ = ()

    def __class_getitem__(cls, parameters: object) -> type:
        return cls


class _OnlyHint:
    """Its instance is no class, so `isinstance` refuses it rather than give a wrong answer."""

    def __getitem__(self, parameters: object) -> type:
        return Generic


Callable = Collection = Hashable = Iterable = Iterator = Mapping = Sequence = _OnlyHint()
