"""What is foreground, decided once for an input and then applied to each frame or tile."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from ..grey.lines import SIGNAL_TO_NOISE, Request
from ..progress import Steps, drain
from .choice import likely_kind
from .finding import KINDS, Kind, foreground_steps
from .masks import (
    Foreground,
    add_excluded,
    as_mask,
    is_grey,
    known_values,
    side_by_counts,
    split_missing,
    varies,
)
from .regions import without_padding
from .thresholds import automatic_threshold, likely_side

Rule: TypeAlias = Foreground | Kind | Literal["auto"] | Callable[[np.ndarray], ArrayLike] | None
Choice: TypeAlias = Literal["bright", "dark", "edges", "high", "low"]  # as a user puts it

SIDES: dict[str | None, Foreground] = {
    "bright": "high",
    "high": "high",
    "dark": "low",
    "low": "low",
}
_CUTS: dict[str, Kind] = {"high": "above", "low": "below"}
_RIDGES = ("bright", "dark", "edges")
_NAMES = ("high", "low", *KINDS, "auto")
_REACH = 256  # pixels round a box whose lines are sought with its own


class Area(NamedTuple):
    """Pixels with one value each, those that count as missing, and those to search."""

    pixels: Any
    exclude: Any = None
    within: Any = None

    def cut(self, box: tuple[slice, ...]) -> "Area":
        return Area(*(None if part is None else part[box] for part in self))

    @property
    def known(self) -> np.ndarray:
        """The pixels, masked where they are excluded."""
        return _masked(self.pixels, self.exclude)

    @property
    def searched(self) -> np.ndarray:
        """As `known`, and masked outside `within`."""
        return _masked(self.known, None if self.within is None else ~self.within)


@dataclass(frozen=True, eq=False)
class Masking:
    """The arguments of `detect_series` that make a mask of a frame."""

    foreground: Rule
    threshold: float | None = None
    scales: Sequence[int] | None = None

    def __post_init__(self) -> None:
        if not (self.foreground is None or callable(self.foreground) or self.foreground in _NAMES):
            raise ValueError(
                f"foreground must be one of {', '.join(map(repr, _NAMES))} or a function, "
                f"not {self.foreground!r}"
            )
        if self.threshold is not None and self.foreground not in KINDS:
            raise ValueError(f"a threshold needs foreground to be one of {', '.join(KINDS)}")

    @property
    def is_open(self) -> bool:
        """Whether frames could each decide it their own way."""
        is_cut = self.foreground in _CUTS.values()
        return self.threshold is None if is_cut else self.foreground in (None, "auto")

    @property
    def seeks_lines(self) -> bool:
        """Whether grey values are searched for lines, and not first made a mask."""
        return self.foreground in ("auto", *_RIDGES)

    @property
    def request(self) -> Request:
        """The lines that it seeks."""
        return Request(self.foreground, self.threshold, self.scales)  # type: ignore[arg-type]

    @property
    def side(self) -> Foreground | None:
        """Which of the two values of a mask is the objects, if that is known."""
        return None if self.foreground is None else "low" if self.foreground == "low" else "high"

    @property
    def facts(self) -> dict[str, Any]:
        """What a result's metadata keeps of it, once it is settled."""
        if self.foreground not in KINDS:
            return {"foreground": self.foreground} if isinstance(self.foreground, str) else {}
        threshold = SIGNAL_TO_NOISE if self.threshold is None else self.threshold
        return {"foreground": self.foreground, "threshold": threshold}

    def settled(self, sample: Sequence[Area]) -> "Masking":
        """No longer open, by some frames or pieces that are not blank."""
        rule, threshold = self.foreground, self.threshold
        if not self.is_open:
            return self
        if not sample or (rule in (None, "auto") and not _any_grey(sample)):
            return replace(self, foreground=_side(sample))
        if rule is None:
            raise ValueError(
                "the frames have more than two values: set foreground to 'bright', 'dark', "
                "'edges', 'above', 'below' or 'auto', or for labels to 'above' with threshold=0"
            )
        if rule == "auto":
            kinds = [likely_kind(area.known) for area in sample]
            rule = max(kinds, key=kinds.count)
        if rule == "above" or rule == "below":
            threshold = automatic_threshold(np.concatenate([*map(_unpadded, sample)]), rule)
        return replace(self, foreground=rule, threshold=threshold)

    def steps(self, area: Area) -> Steps[np.ndarray]:
        """The boolean mask of a whole image or frame, masked where it is not searched."""
        rule = self.foreground
        if rule in KINDS:
            return (
                yield from foreground_steps(
                    area.known, rule, self.threshold, scales=self.scales, within=area.within
                )
            )
        if callable(rule):
            area = area._replace(pixels=rule(area.pixels))
        return _masked(*as_mask(area.searched, self.side))

    def needs(self, box: np.ndarray) -> np.ndarray:
        """The (2, D) starts and stops of the pixels that have a say in the mask of such a box."""
        if self.foreground not in _RIDGES:
            return box
        # The pyramid's cells are then the same for every box.
        return np.array([box[0] - box[0] % _REACH - _REACH, box[1] + _REACH])

    def of_tile(self, area: Area) -> np.ndarray:
        """As `steps`, for a part, in which one value may be all objects and is not padding."""
        values, missing = split_missing(area.searched)
        if callable(self.foreground):
            values = np.asarray(self.foreground(values))
        elif self.foreground in _CUTS.values():
            cut: Any = np.greater if self.foreground == "above" else np.less
            values = cut(values, self.threshold)
        elif self.foreground in _RIDGES:
            if missing is None or not missing.all():
                return drain(self.steps(area))
            values = ~missing
        return _masked(values, missing)


class Wanted(NamedTuple):
    """The foreground as the widget and the command ask for it, of masks and grey images alike."""

    choice: Choice | Literal["labels"] | None = None
    threshold: float | None = None
    scales: Sequence[int] | None = None

    def masking(self, sample: Sequence[Area]) -> Masking:
        """What it means for pixels like these. Only which value of a mask it is may stay open."""
        masking = self.unsettled(sample)
        return masking if masking.foreground is None else masking.settled(sample)

    def unsettled(self, sample: Sequence[Area]) -> Masking:
        """As `masking`, before bright or dark, or a threshold, is chosen."""
        choice, threshold = self.choice, self.threshold
        if choice == "labels":
            return Masking(_non_zero)
        as_they_are = choice != "edges" and (threshold is None or choice in ("bright", "dark"))
        if as_they_are and not _any_grey(sample):
            return Masking(SIDES.get(choice))
        rule: Any = "auto" if choice is None else _CUTS.get(choice, choice)
        if choice is None and threshold is not None:
            rule = likely_side(np.concatenate([[], *(known_values(x.known) for x in sample)]))
        return Masking(rule, threshold, self.scales)


def described(facts: Any) -> str:
    """How a grey image was searched, by a result's metadata. Empty for a mask."""
    kind, threshold = facts.get("foreground"), facts.get("threshold")
    if threshold is None:
        return ""
    if kind not in _RIDGES:
        return f"values {kind} {threshold:.5g}"
    limit = f", over {threshold:.3g} times the noise" * (threshold != SIGNAL_TO_NOISE)
    return f"{kind}{' lines' * (kind != 'edges')}{limit}"


def _masked(pixels: Any, where: Any) -> np.ndarray:
    where = add_excluded(None, where, np.shape(pixels))
    return np.asanyarray(pixels) if where is None else np.ma.array(pixels, mask=where)


def _non_zero(pixels: np.ndarray) -> Any:
    return pixels != 0


def _any_grey(sample: Sequence[Area]) -> bool:
    return any(area.pixels.dtype != bool and is_grey(area.known) for area in sample)


def _unpadded(area: Area) -> np.ndarray:
    """The searched values, in a row."""
    values, missing = split_missing(area.known)
    known = ~without_padding(values, missing)
    return np.asarray(values[known if area.within is None else known & area.within])


def _side(sample: Sequence[Area]) -> Foreground:
    """Which of two values is the objects, by the rule of `detect` over all these frames."""
    frames = [x.searched for x in sample if varies(x.searched)] or [x.pixels for x in sample]
    is_high = [known == known.max() for known in map(known_values, frames)]
    highs = sum(map(np.count_nonzero, is_high))
    return side_by_counts(sum(map(len, is_high)) - highs, highs) if frames else "high"
