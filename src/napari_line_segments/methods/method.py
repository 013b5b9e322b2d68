"""What a method is: a set of options that can fit data."""

from abc import abstractmethod
from collections.abc import Mapping, Sequence
from typing import ClassVar, Literal, NamedTuple

import numpy as np
from pydantic import Field
from scipy.sparse import csc_array

from ..core.model import Model
from ..inputs.data import Data
from ..options import Options
from ..progress import Steps


class Found(NamedTuple):
    """A method's answer, in working coordinates; the fields are those of Detection."""

    segments: np.ndarray
    widths: np.ndarray
    significance: np.ndarray
    members: tuple[csc_array, np.ndarray] | None  # memberships and labels; None for the model's
    converged: bool = True
    objective: Sequence[float] = ()
    history: Sequence[np.ndarray] = ()
    notices: Sequence[str] = ()
    model: Model | None = None
    extras: Mapping[str, np.ndarray] = {}  # what only this method gives, in no unit
    greys: Mapping[str, np.ndarray] = {}  # contrast and jitter, from a grey image
    segment_extras: Mapping[str, np.ndarray] = {}  # each (m, ..., D), of working coordinates


class Method(Options):
    membership_kind: ClassVar[Literal["posterior", "typicality"]] = "posterior"

    record_iterations: bool = Field(
        default=False,
        title="Record iterations",
        description="Keep the segments of every iteration, to step through the fit.",
    )

    @abstractmethod
    def fit(self, data: Data, seed: int) -> Steps[Found]:
        """Find the segments among three or more points."""
