"""Accuracy, time and memory of the default method beside the Hough transforms."""

import multiprocessing
from collections.abc import Callable, Sequence
from concurrent.futures import ProcessPoolExecutor

import numba
import numpy as np
import pandas as pd

from napari_line_segments import Plsc, detect, detect_points

from .hough import opencv_hough, skimage_hough, tuned
from .random_scenes import drawing
from .scenes import Kind, Scene, capsules, field, strewn
from .score import f1, paths_f1
from .timing import seconds

HOUGHS = {"scikit-image": skimage_hough, "OpenCV": opencv_hough}


def ours(mask: np.ndarray) -> np.ndarray:
    return detect(mask).segments


def accuracy(kinds: Sequence[Kind]) -> pd.DataFrame:
    """F1 over eight seeds; each Hough pipeline is tuned for the kind on three other seeds."""
    rows = {}
    for kind in kinds:
        scenes = [kind(np.random.default_rng(seed)) for seed in range(100, 111)]
        rivals = {"F1": ours} | {f"F1 {name}": tuned(h, scenes[8:]) for name, h in HOUGHS.items()}
        row = {name: np.mean([f1(f(s.mask), s) for s in scenes[:8]]) for name, f in rivals.items()}
        rows[kind.__name__] = row | time_ratios([scene.mask for scene in scenes[:3]])
    table = pd.DataFrame(rows).T
    means = np.exp(np.log(table.iloc[:, 3:]).mean())
    table.loc["mean"] = pd.concat([table.iloc[:, :3].mean(), means])
    return table


def time_ratios(masks: Sequence[np.ndarray]) -> dict[str, float]:
    calls = [ours, *HOUGHS.values()]
    mine, *theirs = seconds(*(lambda f=f: list(map(f, masks)) for f in calls)) / len(masks)
    ratios = {f"time / {name}": mine / time for name, time in zip(HOUGHS, theirs, strict=True)}
    return {"ms": 1e3 * mine} | ratios


def volumes() -> pd.DataFrame:
    """Rods in a volume, with every plane kept and with every third."""
    grades: dict[str, list[float]] = {"cubic voxels": [], "planes 3 apart": []}
    for seed in range(4):
        segments, widths = strewn(np.random.default_rng(seed), 120, 30, (30, 90), (3, 8), dims=3)
        scene = Scene(capsules((120,) * 3, segments, widths), segments, widths)
        for name, step in zip(grades, (1, 3), strict=True):
            found = detect(scene.mask[::step], spacing=(step, 1, 1)).segments * (step, 1, 1)
            grades[name].append(f1(found, scene))
    return pd.DataFrame(grades).mean().to_frame("F1")


def false_alarms() -> pd.DataFrame:
    """Segments found in 512 x 512 pixels of speckle, as a mean over twenty images."""
    noise = np.random.default_rng(0).random((20, 512, 512))
    rates = (0.005, 0.02, 0.08, 0.2, 0.5, 0.8)
    counts = [np.mean([len(ours(image < rate)) for image in noise]) for rate in rates]
    return pd.DataFrame([counts], ["segments"], [f"{rate:.1%} on" for rate in rates])


def peak_growth(function: Callable[[np.ndarray], object], packed: np.ndarray, side: int) -> float:
    """Megabytes by which one call raises the peak memory of a fresh process (Linux)."""
    mask = np.unpackbits(packed).reshape(side, side).view(bool)
    function(mask[:256, :256].copy())
    with open("/proc/self/clear_refs", "w") as marks:
        marks.write("5")  # forget the peak so far
    before = resident("VmRSS")
    function(mask)
    return resident("VmHWM") - before


def resident(key: str) -> float:
    with open("/proc/self/status") as status:
        return next(int(line.split()[1]) for line in status if line.startswith(key)) / 1024


def scaling() -> pd.DataFrame:
    """One density of strokes at growing sizes."""
    rows, threads = {}, numba.config.NUMBA_NUM_THREADS
    for side in (512, 2048, 4096):
        scene = field(np.random.default_rng(0), side)
        row = {"F1": f1(ours(scene.mask), scene)} | time_ratios([scene.mask])
        row["ns a point"] = 1e6 * row["ms"] / scene.mask.sum()

        def on_threads(count: int, mask: np.ndarray = scene.mask) -> None:
            numba.config.NUMBA_NUM_THREADS = count
            ours(mask)

        one, two = seconds(lambda: on_threads(1), lambda: on_threads(2), rounds=7)
        numba.config.NUMBA_NUM_THREADS, row["2 threads' speed-up"] = threads, one / two
        for name, function in ({"": ours} | HOUGHS).items():
            with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as fresh:
                growth = fresh.submit(peak_growth, function, np.packbits(scene.mask), side)
                row[f"MB {name}".strip()] = growth.result()
        rows[side] = row
    return pd.DataFrame(rows).T


def hard_inputs() -> pd.DataFrame:
    """Nanoseconds a point, at a usual size and at ten times that."""
    rng = np.random.default_rng(0)
    masks = {
        "half-full noise": lambda n: rng.random((n, n)) < 0.5,
        "checkerboard": lambda n: np.indices((n, n)).sum(0) % 2 == 0,
        "one solid disc": lambda n: np.hypot(*(np.indices((n, n)) - n / 2)) < 0.45 * n,
    }
    clouds = {
        "equal points": lambda n: np.ones((n, 2)),
        "collinear points": lambda n: np.outer(rng.random(n), (1, 2)),
        "uniform points": lambda n: rng.random((n, 2)),
    }
    rows = {}
    for makers, find, sizes in (masks, detect, (512, 1620)), (clouds, detect_points, (1e5, 1e6)):
        for name, make in makers.items():
            inputs = [make(int(size)) for size in sizes]
            results = [find(data) for data in inputs]
            times = seconds(*(lambda d=d, find=find: find(d) for d in inputs), rounds=1)
            costs = 1e9 * times / [len(result.points) for result in results]
            rows[name] = *costs, len(results[1].segments)
    return pd.DataFrame(rows, ["ns a point", "at ten times the size", "segments"]).T


def random_drawings() -> pd.DataFrame:
    """F1 on drawings that the constants were not fitted to, by the shape of their strokes."""
    rows = []
    for scene in map(drawing, range(10_000, 10_200)):
        paths = detect(scene.mask, Plsc(curved=scene.curved)).paths
        rows.append((scene.choices["shape"], paths_f1(paths, scene.paths, scene.widths)))
    grades = pd.DataFrame(rows, columns=["shape", "F1"]).groupby("shape")["F1"]
    return pd.DataFrame(
        {"scenes": grades.size(), "mean": grades.mean(), "10th percentile": grades.quantile(0.1)}
    )
