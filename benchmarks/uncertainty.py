"""Whether the standard errors and the posteriors mean what they say."""

import numpy as np
import pandas as pd

from napari_line_segments import Detection, detect, detect_points

from .scenes import Rng, Scene, discs, ragged, strewn, thumbnail
from .score import partners


def cloud(rng: Rng, dims: int = 2, count: int = 80) -> tuple[np.ndarray, np.ndarray, Scene]:
    """Six noisy segments among 30 % outliers: the points, their labels and the segments."""
    segments, widths = strewn(rng, 300, 6, (100, 240), (3, 8), dims)
    labels = np.repeat(np.arange(6), count)
    share = rng.random((len(labels), 1))
    points = share * segments[labels, 0] + (1 - share) * segments[labels, 1]
    points += rng.normal(size=points.shape) * widths[labels, None] / 4
    outliers = rng.uniform(0, 300, (len(labels) * 3 // 7, dims))
    labels = np.append(labels, np.full(len(outliers), -1))
    return np.vstack([points, outliers]), labels, Scene(np.empty(0), segments, widths)


def scores(result: Detection, scene: Scene) -> np.ndarray:
    """For each true segment found: its misses of angle and of position, in standard errors."""
    match = partners(result.segments, scene)
    truth, match = scene.segments[match >= 0], match[match >= 0]
    found, spans = result.segments[match], truth[:, 1] - truth[:, 0]
    normals = np.linalg.svd(spans[:, None])[2][:, 1]  # one direction across each true segment
    aside = np.einsum("ked,kd->ke", found - truth[:, :1], normals)
    angle = np.degrees(np.diff(aside)[:, 0] / np.linalg.norm(found[:, 1] - found[:, 0], axis=1))
    position = aside.mean(axis=1)
    return np.column_stack(
        [angle / result.angle_errors[match], position / result.position_errors[match]]
    )


def coverage() -> pd.DataFrame:
    """How often the truth lies within 1.96 standard errors, in per cent."""
    found = {}
    for name, dims, count in ("2-D points", 2, 80), ("few points", 2, 25), ("3-D points", 3, 80):
        clouds = [cloud(np.random.default_rng(seed), dims, count) for seed in range(60)]
        found[name] = [scores(detect_points(points), scene) for points, _, scene in clouds]
    for kind in discs, ragged, thumbnail:
        scenes = [kind(np.random.default_rng(seed)) for seed in range(15)]
        found[f"mask: {kind.__name__}"] = [scores(detect(scene.mask), scene) for scene in scenes]
    rows = {name: 100 * (np.abs(np.vstack(z)) < 1.96).mean(axis=0) for name, z in found.items()}
    return pd.DataFrame(rows, ["angle", "position"]).T


def calibration() -> pd.DataFrame:
    """Where two segments both claim a point: each one's posterior, and how often it is right."""
    claims = []
    for seed in range(200):
        points, labels, scene = cloud(np.random.default_rng(seed), count=200)
        result = detect_points(points)
        match, shares = partners(result.segments, scene), result.memberships.toarray()
        if (match >= 0).all():
            shared = (shares[:, match] > 0.02).sum(axis=1) > 1
            point, segment = np.nonzero((shares[:, match] > 0.02) & shared[:, None])
            claims.append(
                np.column_stack([shares[point, match[segment]], labels[point] == segment])
            )
    table = pd.DataFrame(np.vstack(claims), columns=["mean posterior", "share right"])
    groups = table.groupby(pd.cut(table["mean posterior"], np.linspace(0, 1, 6)).astype(str))
    return groups.mean().assign(claims=groups.size()).rename_axis("posterior")
