"""Command-line options that a plug-in declares."""

from __future__ import annotations

from typing import Any, Final, Generic, TypeVar

from imugi.support.context import PerContext

Setting = TypeVar("Setting")


class Option(Generic[Setting]):
    """`-name` on the command line sets `value`. The default's type is bool, int, float or str."""

    def __init__(self, name: str, default: Setting, help: str = "") -> None:
        if not isinstance(default, (int, float, str)):
            raise TypeError(f"the default of -{name} must be a bool, an int, a float or a str")
        if name.split() != [name] or name.startswith("-") or "=" in name:
            raise ValueError(f"'{name}' cannot name an option: use no dash in front, space or '='")
        self.name = name
        self._default: Setting = default
        self.help = help
        OPTIONS.current[name] = self

    @property
    def value(self) -> Setting:
        value: Setting = _SETTINGS.current.get(self, self._default)
        return value

    @value.setter
    def value(self, value: Setting) -> None:
        _SETTINGS.current[self] = value


OPTIONS: Final[PerContext[dict[str, Option[Any]]]] = PerContext(dict)
_SETTINGS: Final[PerContext[dict[Option[Any], Any]]] = PerContext(dict)
