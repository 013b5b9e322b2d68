"""A result whose points stay with the image until they are asked for."""

from collections.abc import Callable, Iterator
from functools import cached_property
from typing import Any, Self

import numpy as np
from scipy.sparse import csc_array, vstack

from ..result import Deferred, Part


class TiledDetection(Deferred):
    """The first use of `points`, `memberships` or `labels` reads and fits the image again."""

    _parts: Callable[[], Iterator[Part]]

    @classmethod
    def of_parts(
        cls,
        parts: Callable[[], Iterator[Part]],
        errors: tuple[np.ndarray, np.ndarray],
        **fields: Any,
    ) -> Self:
        """From every field but those of a Part, and the errors of angle and position."""
        result = cls._lacking(Part._fields, fields)
        vars(result).update(_parts=parts, _errors=errors)
        return result

    def parts(self) -> Iterator[Part]:
        """The points of one tile after another, of which only a few are in memory at a time."""
        if "points" in vars(self):
            return super().parts()
        return self._parts()

    def __repr__(self) -> str:
        return f"<TiledDetection of {len(self.segments):,} segments>"

    @cached_property
    def _whole(self) -> tuple[np.ndarray, csc_array, np.ndarray]:
        """In the order of the image's pixels, as if it had been fitted whole."""
        points, memberships, labels = zip(*self.parts(), strict=True)
        every = np.concatenate(points)
        order = np.lexsort(every.T[::-1])
        return every[order], vstack(memberships)[order].tocsc(), np.concatenate(labels)[order]

    @cached_property
    def points(self) -> np.ndarray:
        return self._whole[0]

    def _weigh(self) -> tuple[csc_array, np.ndarray]:
        return self._whole[1:]
