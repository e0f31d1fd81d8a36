"""Compiles a loop over NumPy arrays for this CPU, once."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba

from decalage.models.cache import cache_root

Kernel = TypeVar("Kernel", bound=Callable[..., Any])

# Beside the converted models, since the package's own folder may be read-only.
numba.config.CACHE_DIR = str(cache_root() / "kernels")  # type: ignore[attr-defined]


def kernel(function: Kernel) -> Kernel:
    """Sums may be reordered, and nothing checks bounds or expects an infinity."""
    return cast(Kernel, numba.njit(cache=True, fastmath=True, error_model="numpy")(function))
