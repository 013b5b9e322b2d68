"""Which kind of foreground suits an image, when the user has not said."""

import numpy as np
from numpy.typing import ArrayLike

from ..grey.lines import look
from ..progress import drain
from .finding import Kind
from .masks import check_shape, split_missing
from .regions import without_padding


def likely_kind(image: ArrayLike) -> Kind:
    """Whether "bright" or "dark" lines explain a grey image or volume better."""
    values, missing = split_missing(image)
    check_shape(values.shape)
    unknown = without_padding(values, missing)
    return drain(look(values, unknown, unknown, "auto", np.ones(values.ndim)))[2]
