"""What must not change a line: far company, a shift, a flip. And a floor on accuracy."""

from functools import cache

import numpy as np
import pytest
from drawing import scatter, worst_miss
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import ndimage

from benchmarks.random_scenes import drawing, noise
from benchmarks.score import paths_f1
from napari_line_segments import Plsc, detect, detect_points

SCENES = range(10_000, 10_060)  # not among those that the constants were fitted to
scenes = st.sampled_from(SCENES)
scene_of = cache(drawing)


def paths(mask, curved):
    return detect(mask, Plsc(curved=curved)).paths


def agreement(one, other):
    return paths_f1(one, other, np.ones(len(other))) if one or other else 1


def company(kind, shape):
    rows, columns = np.indices(shape)
    white = np.random.default_rng(0).normal(size=shape)
    return {
        "discs": np.hypot(rows % 70 - 35, columns % 70 - 35) < 22,
        "dashes": (rows % 20 < 2) & (columns % 16 < 12),
        "speckle": white > 1.6,
        "clumps": ndimage.gaussian_filter(white, 2) > 0.25,
    }[kind]


@settings(max_examples=60)
@given(scenes, st.sampled_from(["discs", "dashes", "speckle", "clumps"]))
def test_far_company_changes_no_line(seed, kind):
    scene = scene_of(seed)
    rows, columns = scene.mask.shape
    wide = np.pad(scene.mask, ((0, 0), (0, 600)))
    alone = paths(wide, scene.curved)
    wide[:, -200:] = company(kind, (rows, 200))
    near = [path for path in paths(wide, scene.curved) if path[:, 1].max() < columns + 100]
    assert agreement(near, alone) > 0.95


@settings(max_examples=60)
@given(scenes, st.integers(0, 9), st.integers(0, 9))
def test_a_shift_moves_the_lines_with_it(seed, down, right):
    scene = scene_of(seed)
    wide = np.pad(scene.mask, 10)
    moved = paths(np.roll(wide, (down, right), (0, 1)), scene.curved)
    assert agreement([path - (down, right) for path in moved], paths(wide, scene.curved)) > 0.85


@pytest.mark.parametrize("flip", ["transposed", "upside down"])
def test_a_flip_takes_the_lines_with_it(flip):
    shares = []
    for scene in map(scene_of, SCENES):
        if flip == "transposed":
            back = [path[:, ::-1] for path in paths(scene.mask.T, scene.curved)]
        else:
            found = paths(scene.mask[::-1], scene.curved)
            back = [path * (-1, 1) + (len(scene.mask) - 1, 0) for path in found]
        shares.append(agreement(back, paths(scene.mask, scene.curved)))
    assert np.mean(shares) > 0.95
    assert np.median(shares) == 1


@pytest.mark.parametrize("distance", [300, 1e4, 1e5])
def test_groups_of_points_far_apart_give_what_each_gives_alone(distance):
    rng, ends = np.random.default_rng(0), np.array([[(10, 10), (90, 70)], [(20, 90), (80, 15)]])
    groups = [
        np.vstack([scatter(rng, ends, 150, 0.5), rng.uniform(0, 100, (150, 2))]) for _ in "ab"
    ]
    found = detect_points(np.vstack([groups[0], groups[1] + distance])).segments
    assert worst_miss(found, np.vstack([ends, ends + distance])) < 4


def test_no_sort_of_scene_falls_off_a_cliff():
    grades = [paths_f1(paths(s.mask, s.curved), s.paths, s.widths) for s in map(scene_of, SCENES)]
    assert np.mean(grades) > 0.9
    assert np.quantile(grades, 0.1) > 0.7


def test_smooth_noise_gives_hardly_any_line():
    counts = [len(detect(noise(seed).mask).segments) for seed in SCENES[:30]]
    assert np.mean(counts) < 0.4
