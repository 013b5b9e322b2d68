"""How hot loops are compiled and cached."""

from collections.abc import Callable
from hashlib import sha256
from pathlib import Path
from typing import Any, TypeVar, cast

import numba

F = TypeVar("F", bound=Callable[..., Any])

# numba checks only a kernel's own file for changes, not those of the kernels that it calls.
# It names cache files after the function, so a digest in that name keeps out stale code.
_SOURCES = (path.read_bytes() for path in sorted(Path(__file__).parents[1].rglob("*.py")))
_DIGEST = sha256(b"".join(text for text in _SOURCES if b"@kernel" in text or b"@in" in text))
_TAG = _DIGEST.hexdigest()[:10]
# No fastmath: its last digits differ between a process that compiled and one that read the cache.
_FLAGS: dict[str, Any] = {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True}
_INNER_FLAGS: dict[str, Any] = _FLAGS | {"_nrt": False, "no_cpython_wrapper": True}


def kernel(function: F) -> F:
    """Compile a function that may allocate arrays, and keep the machine code on disk."""
    function.__qualname__ += f"_{_TAG}"
    return cast(F, numba.njit(cache=True, **_FLAGS)(function))


def inner(function: F) -> F:
    """Compile a function for kernels to call. It may not allocate, and so is spared the
    reference counting on its arrays, which would cost more than its own work."""
    return cast(F, numba.njit(**_INNER_FLAGS)(function))


def inline(function: F) -> F:
    """As `inner`, for a function so small and busy that it is compiled into its callers."""
    return cast(F, numba.njit(forceinline=True, **_INNER_FLAGS)(function))
