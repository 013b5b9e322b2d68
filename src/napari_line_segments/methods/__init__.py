"""The clustering methods, by name."""

from functools import cache

from ..options import Options
from .dpm import Dpm
from .method import Method
from .plsc import Plsc
from .plsc_classic import PlscClassic
from .spcls import Spcls

__all__ = ["METHODS", "Dpm", "Method", "Plsc", "PlscClassic", "Spcls", "resolve"]

METHODS: dict[str, type[Method]] = {
    "plsc": Plsc,
    "spcls": Spcls,
    "plsc-classic": PlscClassic,
    "dpm": Dpm,
}


def resolve(method: str | Options) -> Method:
    """The options that a `method` argument stands for."""
    if isinstance(method, Method):
        return method
    if isinstance(method, str) and method in METHODS:
        return _defaults(METHODS[method])
    raise ValueError(
        f"method must be one of {', '.join(map(repr, METHODS))} or an options object "
        f"such as Plsc(min_length=20), not {method!r}"
    )


@cache
def _defaults(kind: type[Method]) -> Method:
    return kind()
