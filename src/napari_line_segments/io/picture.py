"""An image as it is read from a file of any format."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

PIXEL = (1.0, "pixel")


@dataclass(frozen=True, eq=False)
class Picture:
    """An array, and what its file says of each axis. An axis of colours comes last, uncounted."""

    data: Any
    axes: tuple[str, ...]  # a capital letter such as T, Z or C, or anything else if unknown
    steps: tuple[tuple[float, str], ...]  # the size of a pixel, and its unit
    header: Any = None  # of a FITS file
    notices: tuple[str, ...] = ()

    @classmethod
    def of(cls, data: Any, axes: Sequence[str], steps: Mapping[str, Any] | None = None) -> Self:
        """`steps` has a size and a unit for some axes. One that lacks either is in pixels."""
        stated = [(steps or {}).get(axis, PIXEL) for axis in axes]
        usable = ((float(x), unit) if x and unit and float(x) > 0 else PIXEL for x, unit in stated)
        return cls(data, tuple(axes), tuple(usable))

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(self.data.shape[: len(self.axes)])

    @property
    def is_colour(self) -> bool:
        return len(self.data.shape) > len(self.axes)

    def at(self, places: dict[int, int]) -> tuple[Self, list[int]]:
        """What lies at an index of some axes, and which axes are left. Those of size 1 go too."""
        shape = self.shape
        for axis, index in places.items():
            if not (0 <= axis < len(shape) and 0 <= index < shape[axis]):
                raise ValueError(f"its shape is {shape}, with no index {index} on axis {axis}")
        places = {axis: 0 for axis, size in enumerate(shape[:-2]) if size == 1} | places
        kept = [axis for axis in range(len(shape)) if axis not in places]
        key = tuple(places.get(axis, slice(None)) for axis in range(len(shape)))
        axes, steps = tuple(self.axes[k] for k in kept), tuple(self.steps[k] for k in kept)
        return replace(self, data=self.data[key], axes=axes, steps=steps), kept
