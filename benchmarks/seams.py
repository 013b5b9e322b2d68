"""What stitching costs in accuracy, with tiles made so small that nearly every object is cut."""

from unittest.mock import patch

import dask.array as da
import numpy as np
import pandas as pd

from napari_line_segments import detect
from napari_line_segments.tiles import cutting

from .more_scenes import MORE
from .scenes import DEVELOPMENT, Rng, Scene, capsules, strewn
from .score import f1
from .unseen_scenes import UNSEEN


def volume(rng: Rng) -> Scene:
    segments, widths = strewn(rng, 160, 30, (40, 140), (3, 8), dims=3)
    return Scene(capsules((160,) * 3, segments, widths), segments, widths)


def grades(scene: Scene) -> dict[str, float]:
    """The tiles keep their usual margins."""
    chunked = da.from_array(scene.mask, 100)
    found = {"whole": detect(scene.mask)}
    for parts in (2, 4):
        with patch.dict(cutting.SIDES, {scene.mask.ndim: -(-len(scene.mask) // parts)}):
            found[f"{parts} tiles a side"] = detect(chunked)
    return {name: f1(result.segments, scene) for name, result in found.items()}


if __name__ == "__main__":
    table = pd.DataFrame(
        {
            kind.__name__: pd.DataFrame(
                grades(kind(np.random.default_rng(seed))) for seed in range(3)
            ).mean()
            for kind in (*DEVELOPMENT, *MORE, *UNSEEN, volume)
        }
    ).T
    table.loc["mean"] = table.mean()
    print(table.round(3).to_markdown())
