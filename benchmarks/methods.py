"""The four methods beside the thesis's two baselines. Given a path, it draws their results too."""

import sys
from collections.abc import Callable
from time import perf_counter

import numpy as np
import pandas as pd
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure
from PIL import Image

from napari_line_segments import Options, detect, detect_points

from .experiments import EXPERIMENTS, Cloud
from .hough import PEERS
from .scenes import Scene, discs, dotted, patchy, raft
from .score import f1

Rival = Callable[[Scene], np.ndarray]
SEEDS = range(3)
FURTHER = {"speckle": patchy, "discs": discs, "dotted lines": dotted, "packed rods": raft}


def fuzzy_c_lines(scene: Scene) -> np.ndarray:
    """Bezdek et al. (1981), told the number of lines. Each ends at the last points that it wins."""
    points, rng = np.argwhere(scene.mask) @ [1, 1j], np.random.default_rng(0)
    points = points[:: 1 + len(points) // 5000, None]
    offsets = points - rng.choice(points[:, 0], len(scene.segments), replace=False)
    axes = np.exp(1j * rng.uniform(0, np.pi, len(scene.segments)))
    for _ in range(30):
        closeness = 1 / ((offsets / axes).imag ** 2 + 1e-9)
        weights = (closeness / closeness.sum(axis=1, keepdims=True)) ** 2
        centres = (weights * points).sum(axis=0) / weights.sum(axis=0)
        offsets = points - centres
        axes = np.exp(0.5j * np.angle((weights * offsets**2).sum(axis=0)))
    along = np.ma.array((offsets / axes).real, mask=weights < weights.max(axis=1, keepdims=True))
    ends = np.ma.compress_rows((centres + axes * np.ma.stack([along.min(0), along.max(0)])).T)
    return np.stack([ends.real, ends.imag], axis=-1)


def ours(method: str | Options) -> Rival:
    def find(scene: Scene | Cloud) -> np.ndarray:
        if isinstance(scene, Cloud):
            return detect_points(scene.points, method).segments
        return detect(scene.mask, method).segments

    return find


def rivals(published: Options | None) -> dict[str, Rival]:
    return {
        **{name: ours(name) for name in ("plsc", "spcls", "dpm", "plsc-classic")},
        **({"plsc-classic, Table 4.1's settings": ours(published)} if published else {}),
        "Hough": lambda scene: PEERS["scikit-image Hough"](scene.mask),
        "fuzzy c-lines": fuzzy_c_lines,
    }


def cell(rival: Rival, scenes: list[Scene]) -> str:
    """Mean F1, and median milliseconds, which leaves out the call that loads compiled code."""
    grades, times = [], []
    for scene in scenes:
        start = perf_counter()
        found = rival(scene)
        times.append(perf_counter() - start)
        grades.append(f1(found, scene))
    return f"{np.mean(grades):.2f} ({1000 * np.median(times):.0f})"


def table() -> pd.DataFrame:
    rows = {}
    further = {name: (kind, None, None) for name, kind in FURTHER.items()}
    for name, (kind, published, minutes) in (EXPERIMENTS | further).items():
        scenes = [kind(np.random.default_rng(seed)) for seed in SEEDS]
        rows[name] = {who: cell(rival, scenes) for who, rival in rivals(published).items()}
        rows[name]["thesis's time"] = f"{minutes} min" if minutes else ""
    return pd.DataFrame(rows).T.fillna("")


def picture() -> Figure:
    figure = Figure(figsize=(11.5, 13), layout="constrained")
    grid = figure.subplots(len(EXPERIMENTS), 7, subplot_kw={"xticks": [], "yticks": []})
    for row, (name, (kind, published, _)) in zip(grid, EXPERIMENTS.items(), strict=True):
        scene = kind(np.random.default_rng(SEEDS[0]))
        row[0].set_ylabel(name)
        for axes, (who, rival) in zip(row, rivals(published).items(), strict=True):
            found = rival(scene)[..., ::-1]
            axes.imshow(scene.mask, cmap="Greys", vmax=2.5)
            axes.add_collection(LineCollection(found, colors="crimson", lw=0.8), autolim=False)
            axes.scatter(*found.reshape(-1, 2).T, s=3, c="navy", lw=0, zorder=3)
            axes.set(xlim=(0, len(scene.mask)), ylim=(len(scene.mask), 0))
            if name == next(iter(EXPERIMENTS)):
                axes.set_title(who.replace(", ", ",\n"), size=10)
    return figure


if __name__ == "__main__":
    print(table().to_markdown())
    if len(sys.argv) > 1:
        picture().savefig(sys.argv[1], dpi=110)
        Image.open(sys.argv[1]).convert("RGB").quantize(32).save(sys.argv[1])  # a third the size
