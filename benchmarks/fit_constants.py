"""Fit the default method's constants to random scenes, and write them into its table.

    python -m benchmarks.fit_constants [FACTOR [NAME ...]]

Each constant in turn is multiplied or divided by the factor for as long as that clearly helps.
One pass over all of them takes about a quarter of an hour on two cores.
"""

import re
import sys
from collections.abc import Iterator, Sequence
from multiprocessing import Pool
from pathlib import Path

import numpy as np

from napari_line_segments import Plsc
from napari_line_segments.fit import constants
from napari_line_segments.fit.constants import FITTED, Constants
from napari_line_segments.fit.masks import MaskSearch
from napari_line_segments.fit.search import Settings
from napari_line_segments.inputs.masks import from_mask
from napari_line_segments.progress import drain

from .more_scenes import MORE
from .random_scenes import Drawing, drawing, noise, volume
from .scenes import DEVELOPMENT, Kind
from .score import paths_f1

WORK = 0.012  # the loss for surveying each piece of outline once more
STAGES = (200, 500, 1400)  # scenes after which a change that does not help is given up
SURE = 1.5  # standard errors by which it must help in the end
_scenes: list[Drawing] = []


def of_kind(kind: Kind, seed: int) -> Drawing:
    mask, segments, widths = kind(np.random.default_rng(seed))
    return Drawing(mask, list(segments), widths, {})


def make_scenes() -> list[Drawing]:
    kinds = [(kind, seed) for kind in DEVELOPMENT + MORE for seed in range(12)]
    with Pool() as pool:
        scenes = pool.map(drawing, range(950)) + pool.starmap(of_kind, kinds)
        scenes += pool.map(noise, range(140)) + pool.map(volume, range(40))
    return [scenes[k] for k in np.random.default_rng(0).permutation(len(scenes))]


def grade(scene: Drawing, values: Constants) -> tuple[float, float]:
    """The F1 on a scene, and the work that it took for each mark."""
    data, placed = from_mask(scene.mask, None, np.ones(scene.mask.ndim))
    search = MaskSearch(data.raster, Settings(curved=scene.curved, constants=values))
    drain(Plsc().iterate(search))
    paths = [placed.to_input(path) for path in search.found(scene.curved).model.paths.arrays()]
    work = search.head["work"] / (len(search.fit.marks) + 500)
    return paths_f1(paths, scene.paths, scene.widths), work


def loss(k: int, values: Constants) -> float:
    """It is steepest near a perfect score, since a plain scene must come out right."""
    f1, work = grade(_scenes[k], values)
    return (1 - f1) * (1 + f1 / 2) + WORK * work


def fits(scenes: list[Drawing], factor: float, names: Sequence[str]) -> Iterator[Constants]:
    """The table after each change that helps."""
    with Pool(initializer=_scenes.extend, initargs=[scenes]) as pool:

        def losses(values: Constants, start: int, stop: int) -> list[float]:
            return pool.starmap(loss, [(k, values) for k in range(start, stop)], 10)

        def if_better(values: Constants) -> list[float] | None:
            new: list[float] = []
            for stop in STAGES:
                new += losses(values, len(new), stop)
                gains = np.subtract(old[:stop], new)
                needed = {STAGES[0]: -0.3, STAGES[-1]: SURE}.get(stop, 0.3)
                if gains.mean() <= needed * gains.std() / np.sqrt(stop):
                    return None
            return new

        best, old = FITTED, losses(FITTED, 0, STAGES[-1])
        for name in names:
            start = best
            for step in (factor, 1 / factor):
                while new := if_better(tried := scaled(best, name, step)):
                    best, old = tried, new
                    print(f"{name} = {getattr(best, name)}: loss {np.mean(old):.4f}", flush=True)
                    yield best
                if best != start:
                    break


def scaled(values: Constants, name: str, factor: float) -> Constants:
    return values._replace(**{name: float(f"{getattr(values, name) * factor:.3g}")})


def write(values: Constants) -> None:
    path = Path(constants.__file__)
    text = path.read_text(encoding="utf-8")
    for name, value in values._asdict().items():
        text = re.sub(rf"(?m)^(    {name}: float = )[\d.e-]+", rf"\g<1>{value}", text)
    path.write_text(text, encoding="utf-8")


if __name__ == "__main__":
    factor, *names = sys.argv[1:] or ["1.3"]
    for values in fits(make_scenes(), float(factor), names or Constants._fields):
        write(values)
