"""The settings that every method shares."""

from typing import Self

import numpy as np
from pydantic import BaseModel, ConfigDict, Field, model_validator


class Options(BaseModel):
    """Limits in the user's terms. Each method's options add its own knobs to these.

    Lengths are in pixels, or in the unit of `spacing` or of the points.
    """

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    min_length: float | None = Field(
        default=None, ge=0, title="Shortest length", description="Drop shorter segments."
    )
    min_width: float | None = Field(
        default=None, ge=0, title="Least width", description="Drop thinner segments."
    )
    max_width: float | None = Field(
        default=None, gt=0, title="Greatest width", description="Drop thicker segments."
    )
    max_gap: float | None = Field(
        default=None,
        ge=0,
        title="Longest gap",
        description="Bridge gaps up to this long and break at longer ones. "
        "If unset, the strokes' widths, roughness and other gaps decide.",
    )

    @model_validator(mode="after")
    def _check_widths(self) -> Self:
        if self.min_width and self.max_width and self.min_width > self.max_width:
            raise ValueError(f"min_width {self.min_width} exceeds max_width {self.max_width}")
        return self

    @property
    def seeks_curves(self) -> bool:
        """Whether lines may come out bent."""
        return False

    @property
    def drops_segments(self) -> bool:
        """Whether `allows` can refuse any."""
        return bool(self.min_length or self.min_width or self.max_width)

    def allows(self, lengths: np.ndarray, widths: np.ndarray) -> np.ndarray:
        """Which segments are within the limits."""
        wide_enough, thin_enough = (
            widths >= (self.min_width or 0),
            widths <= (self.max_width or np.inf),
        )
        return (lengths >= (self.min_length or 0)) & wide_enough & thin_enough
