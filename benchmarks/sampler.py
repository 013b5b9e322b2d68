"""The Dirichlet-process sampler on data like van Rossum's, and the cost of its sweeps."""

from functools import partial

import numpy as np
import pandas as pd
from sklearn.metrics import adjusted_rand_score

from napari_line_segments import Dpm, detect, detect_points

from .scenes import Rng, field
from .timing import seconds


def restaurant(rng: Rng) -> tuple[np.ndarray, np.ndarray]:
    """200 points on segments 20 long, seated by a Chinese restaurant process with alpha = 1."""
    labels = [0]
    for seated in range(1, 200):
        beside = rng.integers(seated + 1)
        labels.append(labels[beside] if beside < seated else max(labels) + 1)
    centres, angles = rng.normal(0, 3, (200, 2)), rng.uniform(0, np.pi, 200)
    axes = np.column_stack([np.sin(angles), np.cos(angles)])
    points = centres[labels] + rng.uniform(-10, 10, (200, 1)) * axes[labels]
    return points + rng.normal(0, 0.02, (200, 2)), np.array(labels)


def accuracy() -> pd.DataFrame:
    sets, rows = [restaurant(np.random.default_rng(seed)) for seed in range(50)], {}
    for settings in ({}, {"start": "one cluster"}, {"shape": "lines"}):
        run = partial(detect_points, method=Dpm(**settings))
        name = "".join(f'{key}="{value}"' for key, value in settings.items())
        rows[f"`Dpm({name})`"] = {
            "adjusted Rand": np.mean([adjusted_rand_score(y, run(x).labels) for x, y in sets]),
            "ms a set": round(1000 * np.mean(seconds(*(partial(run, x) for x, _ in sets[:5])))),
        }
    return pd.DataFrame(rows).T.round(3)


def cost() -> pd.DataFrame:
    """A sweep's share is the difference between a longer run and a shorter one."""
    rows = []
    for side in (512, 1024, 2048):
        mask, segments, _ = field(np.random.default_rng(0), side)
        runs = (partial(detect, mask, Dpm(sweeps=n, max_points=mask.size)) for n in (2, 12))
        short, long = seconds(*runs, rounds=1)
        cost = round(1e9 * (long - short) / 10 / mask.sum())
        rows.append({"points": mask.sum(), "segments": len(segments), "ns a point a sweep": cost})
    return pd.DataFrame(rows)


if __name__ == "__main__":
    print(accuracy().to_markdown(), cost().to_markdown(index=False), sep="\n\n")
