"""The clustering methods, by name."""

from ..options import Options
from .method import Method
from .plsc import Plsc

__all__ = ["METHODS", "Method", "Plsc", "resolve"]

METHODS: dict[str, type[Method]] = {"plsc": Plsc}


def resolve(method: str | Options) -> Method:
    """The options that a `method` argument stands for."""
    if isinstance(method, Method):
        return method
    if isinstance(method, str) and method in METHODS:
        return METHODS[method]()
    raise ValueError(
        f"method must be one of {', '.join(map(repr, METHODS))} or an options object "
        f"such as Plsc(min_length=20), not {method!r}"
    )
