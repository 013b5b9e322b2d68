"""A result on pixels of another size."""

from dataclasses import replace

import numpy as np

from ..options import Options
from ..result import Detection


def respaced(result: Detection, spacing: np.ndarray) -> Detection:
    """The same segments on pixels of another size, with all their lengths in the new unit."""
    if np.allclose(result.spacing, spacing, rtol=1e-9, atol=0):
        return result
    table = result.table(np.diag([*spacing, 1.0]))
    factor = float((spacing / result.spacing).prod() ** (1 / len(spacing)))
    limits = result.options.model_dump(include=set(Options.model_fields), exclude_none=True)
    new = replace(
        result,
        spacing=spacing,
        widths=table["width"].to_numpy(copy=True),
        deleted_widths=factor * result.deleted_widths,
        pixel_size=float(result.pixel_size * spacing.min() / result.spacing.min()),
        options=result.options.model_copy(update={k: factor * x for k, x in limits.items()}),
    )
    if not len(result.points):  # it could not work them out again
        vars(new)["_errors"] = tuple(table[["angle_error", "position_error"]].to_numpy(copy=True).T)
    return new
