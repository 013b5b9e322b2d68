"""Chunked arrays, with tiles made small so that objects cross many of them."""

import pickle
import subprocess
import sys
from dataclasses import replace

import dask.array as da
import numpy as np
import pandas as pd
import pytest
import zarr
from distributed import Client
from hypothesis import given, settings
from hypothesis import strategies as st

from napari_line_segments import Plsc, detect, edit, load_result, save_result
from napari_line_segments.detection import detect_steps
from napari_line_segments.inputs import masks
from napari_line_segments.measure import sampling
from napari_line_segments.measure.table import measure_segments
from napari_line_segments.progress import drain
from napari_line_segments.tiles import cutting

STAR = [[(20, 15), (570, 585)], [(580, 30), (25, 560)], [(300, 8), (300, 590)]]


@pytest.fixture(autouse=True, scope="module")
def small_tiles():
    with pytest.MonkeyPatch.context() as patch:
        for dims, side, margin in (2, 100, 40), (3, 40, 16):
            patch.setitem(cutting.SIDES, dims, side)
            patch.setitem(cutting.MARGINS, dims, margin)
        yield


def rods(shape, segments, width):
    """Flat-ended, in any dimension."""
    mask, pixels = np.zeros(shape, bool), np.moveaxis(np.indices(shape), 0, -1)
    for a, b in np.array(segments, float):
        along = (pixels - a) @ (b - a) / np.sum((b - a) ** 2)
        across = np.linalg.norm(pixels - a - along[..., None] * (b - a), axis=-1)
        mask |= (along >= 0) & (along <= 1) & (across <= width / 2)
    return mask


def assert_found(result, segments, tolerance):
    assert len(result.segments) == len(segments)
    either_way = np.concatenate([result.segments, result.segments[:, ::-1]])
    for ends in segments:
        assert np.abs(either_way - ends).max(axis=(1, 2)).min() <= tolerance


def tiled(mask, *args, **kwargs):
    return detect(da.from_array(mask, 100), *args, **kwargs)


def counting(mask, chunks):
    """A dask array, and a list that grows whenever one of its chunks is read."""
    reads = []

    def read(chunk):
        reads.append(chunk.shape)
        return chunk

    return da.from_array(mask, chunks).map_blocks(read, meta=mask[:0, :0]), reads


@pytest.fixture(scope="module")
def star():
    return rods((600, 600), STAR, 3)


@pytest.mark.parametrize("width", [1.5, 6, 24])
def test_rods_that_cross_at_a_corner_of_tiles_come_out_once_and_whole(width):
    result = tiled(rods((600, 600), STAR, width))
    assert_found(result, STAR, 1.5)
    assert result.widths == pytest.approx(width, abs=1.1)


@settings(max_examples=25)
@given(st.integers(0, 2**32))
def test_any_rod_comes_out_once_and_whole(seed):
    rng = np.random.default_rng(seed)
    ends = rng.uniform((10, 10), (290, 135), (2, 2)) + np.array([(0, 0), (0, 155)])
    assert_found(tiled(rods((300, 300), [ends], rng.uniform(1.5, 8))), [ends], 2)


@pytest.mark.parametrize("rows", [(99, 100), (100, 101), (99, 101), (88, 91), (80, 120)])
def test_a_rod_along_a_seam_is_found_once(rows):
    mask = np.zeros((200, 400), bool)
    mask[slice(*rows), 10:390] = True
    middle = np.mean(rows) - 0.5
    assert_found(tiled(mask), [[(middle, 9.5), (middle, 389.5)]], 0.5)


def test_a_rod_thicker_than_the_margin_keeps_its_width():
    ends = [(60, 70), (540, 430)]
    result = tiled(rods((600, 500), [ends], 50))
    assert_found(result, [ends], 2)
    assert result.widths[0] == pytest.approx(50, abs=1)


def test_neighbours_at_a_seam_stay_apart():
    segments = [[(50, 10), (50, 192)], [(50, 208), (50, 390)], [(55, 10), (55, 390)]]
    assert_found(tiled(rods((100, 400), segments, 2)), segments, 1)


@pytest.mark.parametrize("step", [1, 2])
def test_a_volume_is_stitched(step):
    segments = np.array([[(8, 6, 10), (110, 112, 108)], [(40, 80, 5), (40, 80, 115)]])
    result = tiled(rods((120,) * 3, segments, 6)[::step], spacing=(step, 1, 1))
    assert_found(result, segments / (step, 1, 1), 2.5)


def test_measurements_agree_with_the_whole_image(star):
    ours, whole = (f(star, spacing=(2, 1)).table().sort_values("angle") for f in (tiled, detect))
    for column, share in {"length": 0.005, "width": 0.05, "significance": 0.3}.items():
        assert ours[column].to_numpy() == pytest.approx(whole[column].to_numpy(), share)
    for column in ("angle_error", "position_error"):
        ratios = ours[column].to_numpy() / whole[column].to_numpy()
        assert ((ratios > 0.7) & (ratios < 6)).all()


@pytest.mark.parametrize("chunks", [37, (600, 50), 600])
def test_chunking_does_not_change_the_table(star, chunks):
    assert detect(da.from_array(star, chunks)).table().equals(tiled(star).table())


def test_a_zarr_array_is_tiled_too(star):
    assert detect(zarr.array(star, chunks=(128, 128))).table().equals(tiled(star).table())


def test_an_image_within_one_tile_gives_the_plain_result(cross):
    assert detect(da.from_array(cross, 10)).table().equals(detect(cross).table())


def test_one_large_chunk_is_not_read_for_each_tile(star):
    array, reads = counting(star, 600)
    detect(array)
    assert len(reads) == 2


def test_limits_hold_for_whole_segments(star):
    result = tiled(star, Plsc(min_length=700))
    assert_found(result, STAR[:2], 1.5)
    assert (result.labels[result.points[:, 1] < 10] == -1).all()


def test_foreground_is_decided_once():
    mask = np.zeros((400, 400), np.uint8)
    mask[:150, :150] = 255
    mask[50, 10:90] = 0  # the ink, if its tile were judged alone
    mask[300, 10:390] = 255
    for image in (mask, 255 - mask):
        image = np.pad(image, ((0, 200), (0, 0)), "edge")
        assert np.array_equal(tiled(image).points, np.argwhere(mask))


@pytest.mark.parametrize("value", [False, True, 7, np.nan])
def test_one_value_gives_nothing(value):
    result = tiled(np.full((250, 250), value))
    assert result.table().empty
    assert result.points.shape == (0, 2)
    assert result.memberships.shape == (0, 0)


def test_missing_pixels_are_no_points(star):
    image, exclude = np.where(star, 1.0, 0.0), np.zeros(star.shape, bool)
    image[:130], exclude[:, 450:] = np.nan, True
    expected = np.argwhere((image == 1) & ~exclude)
    assert np.array_equal(tiled(image, exclude=da.from_array(exclude, 77)).points, expected)
    assert np.array_equal(tiled(np.ma.array(image, mask=exclude)).points, expected)


@pytest.mark.parametrize(
    ("image", "arguments", "message"),
    [
        (np.arange(300)[:, None].repeat(300, 1) // 100, {}, "more than two values"),
        (np.arange(300)[:, None].repeat(300, 1).clip(119, 120), {}, "covers 60%"),
        (np.zeros((300, 300, 3)), {}, "colour image"),
        (np.zeros(300), {}, "2-D or 3-D"),
        (np.zeros((300, 300)), {"exclude": np.zeros((400, 400))}, "exclude has shape"),
        (np.zeros((300, 300)), {"foreground": "up"}, "foreground must be"),
    ],
)
def test_bad_input_is_named(image, arguments, message):
    with pytest.raises(ValueError, match=message):
        tiled(image, **arguments)


def test_the_limit_on_points_applies_to_a_tile(star, monkeypatch):
    monkeypatch.setattr(masks, "MAX_PIXELS_ON", 2500)
    with pytest.raises(ValueError, match="limit"):
        detect(star)
    assert_found(tiled(star), STAR, 1.5)


def test_points_load_only_when_used_and_only_once(star):
    array, reads = counting(star, 100)
    result = detect(array)
    reads.clear()
    assert len(result.table()) == 3
    assert "3 segments" in repr(result)
    assert not reads
    assert sum(len(part.points) for part in result.parts()) == star.sum()
    once = len(reads)
    assert len(result.points) == len(result.labels) == result.memberships.shape[0]
    assert len(reads) == 2 * once


def test_per_point_fields_agree_with_the_whole_image(star):
    ours, whole = tiled(star), detect(star)
    places = [np.abs(whole.table().angle - angle).argmin() for angle in ours.table().angle]
    assert np.array_equal(ours.points, whole.points)
    assert np.mean(np.append(places, -1)[ours.labels] == whole.labels) > 0.99
    assert abs(ours.memberships - whole.memberships[:, places]).sum() < 0.02 * star.sum()


def test_measuring_loads_neither_the_points_nor_the_image(star, monkeypatch):
    monkeypatch.setitem(sampling._PATCHES, 2, 150)
    grey = np.where(star, 9.0, np.random.default_rng(0).random(star.shape))
    grey[:40] = np.nan
    result = tiled(star)
    table = measure_segments(result, zarr.array(grey, chunks=(300, 300)))
    assert "points" not in vars(result)
    whole = measure_segments(replace(result), grey)
    pd.testing.assert_frame_equal(*(x.loc[:, "sagitta":] for x in (table, whole)))


def test_points_of_a_changed_image_are_refused(star):
    store = zarr.array(star, chunks=(100, 100))
    result = detect(store)
    store[:50] = False
    with pytest.raises(RuntimeError, match="has changed"):
        _ = result.labels


def test_a_tiled_result_is_edited_and_saved_like_any_other(star, tmp_path):
    result = pickle.loads(pickle.dumps(tiled(star)))
    assert len(edit.delete(tiled(star), [0]).table()) == 2
    assert len(replace(tiled(star), notices=()).table()) == 3
    save_result(result, tmp_path / "a.segments")
    again = load_result(tmp_path / "a.segments")
    assert np.array_equal(again.segments, result.segments)
    assert np.array_equal(again.labels, result.labels)


def test_a_cluster_that_loses_a_worker_gives_the_same_table(star):
    array = da.from_array(star, 100)
    local = detect(array)
    table, labels = local.table(), local.labels
    cluster = {"threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": None}
    with Client(n_workers=2, **cluster) as client:
        steps = detect_steps(array)
        next(step for step in steps if step.stage == "Fitting tiles" and step.fraction > 0.3)
        assert all(client.run(lambda dask_worker: dask_worker.state.executed_count).values())
        victim = client.cluster.workers[0].process.process
        victim.kill()
        result = drain(steps)
        assert victim.exitcode == -9
        pd.testing.assert_frame_equal(result.table(), table, check_exact=True)
        assert np.array_equal(result.labels, labels)


def test_a_numpy_mask_does_not_import_dask():
    code = (
        "import sys, numpy, napari_line_segments as n;"
        "assert len(n.detect(numpy.eye(40)).segments) == 1; assert 'dask' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", code], check=True)
