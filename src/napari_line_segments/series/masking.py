"""What is foreground, decided once for a whole series and then applied to each frame."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, Literal, TypeAlias, cast

import numpy as np
from numpy.typing import ArrayLike

from ..foreground import KINDS, Foreground, Kind, as_mask, automatic_threshold, is_grey, likely_kind
from ..foreground.finding import foreground_steps
from ..foreground.masks import split_missing
from ..foreground.regions import without_padding
from ..progress import drain
from .stacks import Stack, known_values

Choice: TypeAlias = Foreground | Kind | Literal["auto"] | Callable[[np.ndarray], ArrayLike] | None

_NAMES = ("high", "low", *KINDS, "auto")


@dataclass(frozen=True, eq=False)
class Masking:
    """The arguments of `detect_series` that make a mask of a frame."""

    foreground: Choice
    threshold: float | None
    scales: tuple[int, ...]
    within: np.ndarray | None

    def __post_init__(self) -> None:
        if not (self.foreground is None or callable(self.foreground) or self.foreground in _NAMES):
            raise ValueError(
                f"foreground must be one of {', '.join(map(repr, _NAMES))} or a function, "
                f"not {self.foreground!r}"
            )
        if self.threshold is not None and self.foreground not in KINDS:
            raise ValueError(f"a threshold needs foreground to be one of {', '.join(KINDS)}")

    def settled(self, stack: Stack) -> "Masking":
        """With nothing left for a frame to decide."""
        choice, threshold = self.foreground, self.threshold
        is_open = choice in ("above", "below") and threshold is None
        if not (is_open or (choice in (None, "auto") and stack.dtype != bool)):
            return replace(self, foreground="high") if choice in (None, "auto") else self
        sample = stack.sample
        if not sample:
            return replace(self, foreground="high")
        if not is_open and not any(map(is_grey, sample)):
            return replace(self, foreground=_side(sample))
        if choice is None:
            raise ValueError(
                "the frames have more than two values: set foreground to 'bright', 'dark', "
                "'edges', 'above', 'below' or 'auto', or for labels to 'above' with threshold=0"
            )
        if choice == "auto":
            kinds = [likely_kind(frame) for frame in sample]
            choice = max(kinds, key=kinds.count)
        if choice == "above" or choice == "below":
            threshold = automatic_threshold(np.concatenate([*map(self._searched, sample)]), choice)
        return replace(self, foreground=choice, threshold=threshold)

    def apply(self, frame: np.ndarray) -> tuple[np.ndarray, dict[str, Any]]:
        """A frame's mask, masked where it is missing, and the facts to keep about it."""
        facts: dict[str, Any] = {}
        if self.foreground in KINDS:
            kind = self.foreground
            steps = foreground_steps(
                frame, kind, self.threshold, scales=self.scales, within=self.within
            )
            mask, threshold = drain(steps)
            return mask, {"foreground": kind, "threshold": threshold, "contrast": _contrast(frame)}
        outside = None if self.within is None else ~self.within
        if callable(self.foreground):
            on, missing = as_mask(self.foreground(frame), "high", outside)
        else:
            on, missing = as_mask(frame, cast(Foreground, self.foreground), outside)
            facts["foreground"] = self.foreground
        return on if missing is None else np.ma.array(on, mask=missing), facts

    def _searched(self, frame: np.ndarray) -> np.ndarray:
        values, missing = split_missing(frame)
        known = ~without_padding(values, missing)
        return np.asarray(values[known if self.within is None else known & self.within])


def _side(sample: list[np.ndarray]) -> Foreground:
    """Which of two values is the objects, by the rule of `detect` over all these frames."""
    is_high = np.concatenate([known == known.max() for known in map(known_values, sample)])[None]
    return "high" if (as_mask(is_high.view(np.uint8))[0] & is_high).any() else "low"


def _contrast(frame: np.ndarray) -> float:
    """The standard deviation over the mean, the usual measure of seeing."""
    known = known_values(frame)
    mean = known.mean(dtype=float) if known.size else 0.0
    return float(known.std(dtype=float) / abs(mean)) if mean else np.nan
