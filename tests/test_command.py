"""`line-segments detect`: every kind of input, and what becomes of the output folder."""

import os
import subprocess
import sys
from pathlib import Path

import dask.array as da
import numpy as np
import pandas as pd
import pytest
import tifffile
import zarr
from astropy.io import fits
from numpy.testing import assert_allclose
from PIL import Image

from napari_line_segments import METHODS, Plsc, cli, examples, load_result
from napari_line_segments.io.images import read_image
from napari_line_segments.io.imports import read_segments
from napari_line_segments.io.settings import Search, save_settings

LINE = [[(20, 9.5), (20, 50.5)]]


@pytest.fixture(autouse=True)
def _in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def run(*words):
    return cli.main(["detect", "--out", "out", *words])


def png(name, mask):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(np.uint8(mask) * 255).save(name)


def table(name):
    return pd.read_csv(f"out/{name}.csv")


def ends(name):
    return np.sort(read_segments(f"out/{name}.csv").segments, axis=1)


def written():
    return {path.name: path.read_bytes() for path in Path("out").iterdir() if path.is_file()}


def growing(frames=6):
    """A line whose tip gains 3 pixels a frame, and is missed in frame 3."""
    stack = np.zeros((frames, 48, 80), np.uint8)
    for frame in set(range(frames)) - {3}:
        stack[frame, 19:22, 10 : 40 + 3 * frame] = 1
    return stack


def test_every_kind_of_file_in_a_folder_gives_the_same_line(line):
    png("in/mask.png", line)
    png("in/deeper/paper.PNG", ~line)
    Image.fromarray(np.uint8(np.where(line[..., None], [200, 0, 0], 255))).save("in/red.png")
    Image.fromarray(np.uint8(line) * 255).save("in/lossy.jpg", quality=95)
    tifffile.imwrite("in/packed.tif", np.uint16(line) * 900, compression="lzw")
    fits.writeto("in/sky.fits.gz", line.astype(">f4"))
    zarr.save_array("in/chunks.zarr", line)
    zarr.save_array("in/folder.png/rgb.zarr", np.uint8(np.dstack([line] * 3)))
    levels = {"multiscales": [{"datasets": [{"path": "0"}], "axes": [*"tcyx"]}]}
    zarr.open_group("in/ome.zarr", attributes=levels)["0"] = line[None, None]
    np.savetxt("in/dots.csv", np.argwhere(line)[:, ::-1], "%d", ",", header="x,y", comments="")
    Path("in/notes.txt").write_text("no input")
    Path("in/._mask.png").write_text("what macOS leaves")
    assert run("in") == 0
    names = ["chunks", "dots", "lossy", "mask", "ome", "packed", "paper", "red", "rgb", "sky"]
    assert sorted(written()) == [f"{name}.csv" for name in names]
    for name in names:
        assert_allclose(ends(name), LINE, atol=1, err_msg=name)


def test_bad_files_are_named_with_their_causes_and_the_others_finish(line, capsys):
    png("good.png", line)
    Path("empty.tif").touch()
    Path("text.png").write_text("text")
    Path("short.png").write_bytes(Path("good.png").read_bytes()[:60])
    Path("words.csv").write_text("x,y\n1,two\n")
    Path("nothing").mkdir()
    png("halves.png", np.arange(64 * 64).reshape(64, 64) > 1500)
    tifffile.imwrite("two.tif", np.zeros((2, 9, 9), "u1"), imagej=True, metadata={"axes": "CYX"})
    with tifffile.TiffWriter("pages.tif") as file:
        for _ in range(4):
            file.write(line, metadata=None)
    with tifffile.TiffFile("pages.tif") as file:
        last_page = file.pages[-1].offset
    os.truncate("pages.tif", last_page)
    tifffile.imwrite("alpha.tif", np.zeros((9, 9, 2), "u1"), planarconfig="contig")
    zarr.create_array("none.zarr", shape=(0, 5), dtype="u1")
    causes = {
        "alpha.tif": "--at 2=0",
        "none.zarr": "no pixels",
        "pages.tif": "cut short",
        "gone.png": "No such file",
        "nothing": "holds no PNG",
        "empty.tif": "it is empty",
        "text.png": "does not start as a PNG",
        "short.png": "truncated",
        "words.csv": "line 2: y is 'two'",
        "halves.png": "either could be the objects",
        "two.tif": "--at 0=0",
    }
    assert run(*causes, "good.png") == 1
    said = dict(x.split(": ", 2)[1:] for x in capsys.readouterr().err.splitlines())
    assert said.keys() == causes.keys()
    assert all(cause in said[name] for name, cause in causes.items()), said
    assert list(written()) == ["good.csv"]


def test_inputs_of_one_name_keep_apart_in_this_run_and_the_next(line):
    for shift, name in enumerate(["a/x.png", "b/X.png", "b/y.png", "b/y.tif", "c/x.png"]):
        png(name, np.roll(line, shift, axis=0))
    assert run("a", "b", "a/x.png") == 0
    assert run("c", "a") == 0
    rows = {name: table(name[:-4]).row0[0].round() for name in written()}
    assert rows == {"a-x.csv": 20, "b-X.csv": 21, "y-png.csv": 22, "y-tif.csv": 23, "c-x.csv": 24}


def test_an_input_is_never_replaced_and_an_output_is_never_an_input(line):
    png("out/line.png", line)
    np.savetxt("out/dots.csv", np.argwhere(line), "%d", ",", header="row,col", comments="")
    before = written()
    for _ in range(2):
        assert run("out", "--overlay", "--overwrite") == 0
    new = {name + end for name in ("line", "dots-csv") for end in (".csv", ".overlay.png")}
    assert written().keys() - before.keys() == new
    assert before.items() <= written().items()
    assert run("out", "--out", "second") == 0
    assert sorted(path.name for path in Path("second").glob("*.csv")) == ["dots.csv", "line.csv"]


def test_a_name_need_not_be_utf_8(line, capsys):
    png(os.fsdecode(b"in/\xe9.png"), line)
    assert run("in") == run("in") == 0
    assert "1 done before" in capsys.readouterr().out


@pytest.mark.parametrize("change", ["settings", "input", "output", "stranger"])
def test_nothing_is_overwritten_unasked(line, change, capsys):
    png("line.png", line)
    Path("out").mkdir()
    if change != "stranger":
        run("line.png")
    if change == "input":
        png("line.png", line.T)
    if change in ("output", "stranger"):
        Path("out/line.csv").write_text("mine")
    flags, before = ["--min-length", "50"] * (change == "settings"), written()
    assert run("line.png", *flags) == 1
    assert "--overwrite" in capsys.readouterr().err
    assert written() == before
    assert run("line.png", *flags, "--overwrite") == 0
    assert written() != before


@pytest.mark.parametrize("moves", range(12))
def test_a_run_interrupted_at_any_move_resumes(line, moves, monkeypatch, capsys):
    png("in/a.png", line)
    png("in/b.png", line.T)
    run("in", "--overlay")
    whole = written()
    Path("out").rename("first")
    replace, left = Path.replace, iter(range(moves))

    def interrupted(path, target):
        if Path(path).resolve().is_relative_to(Path("out").resolve()) and next(left, None) is None:
            raise KeyboardInterrupt
        return replace(path, target)

    with monkeypatch.context() as patch:
        patch.setattr(Path, "replace", interrupted)
        assert run("in", "--overlay") == 130
    assert written().items() < whole.items()
    capsys.readouterr()
    assert run("in", "--overlay") == 0
    assert written() == whole
    assert ("a.png: done before" in capsys.readouterr().out) == (moves >= 6)


def test_extras_can_be_added_later(line):
    png("line.png", line)
    run("line.png")
    assert run("line.png", "--overlay", "--rois", "--result") == 0
    assert_allclose(np.sort(read_segments("out/line.rois.zip").segments, 1), LINE, atol=0.1)
    assert len(load_result("out/line.segments").points) == 41
    picture = np.asarray(Image.open("out/line.overlay.png"))
    assert (picture[60:63, 90] == 255).all(axis=1).any()
    assert not picture[90, 60].any()
    assert run("line.png", "--min-length", "50", "--overwrite") == 0
    assert len(read_segments("out/line.rois.zip").segments) == 0


def test_every_option_has_a_flag_and_flags_override_saved_settings(line, capsys):
    with pytest.raises(SystemExit):
        run("--help")
    words = capsys.readouterr().out.replace(",", " ").split()
    for model in (*METHODS.values(), Search):
        assert {"--" + name.replace("_", "-") for name in model.model_fields} <= set(words)
    png("line.png", line)
    save_settings(Plsc(min_length=25), Search(spacing=(0.5,), unit="um"), "s.json")
    assert run("line.png", "--settings", "s.json") == 0
    assert table("line").empty
    assert run("line.png", "--settings", "s.json", "--min-length", "20", "--overwrite") == 0
    assert (table("line").length[0], table("line").unit[0]) == (pytest.approx(20.5, 0.01), "um")


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ("--min-length -1", "--min-length: Input should be greater"),
        ("--min-width 3 --max-width 2", "--min-width 3.0 exceeds --max-width"),
        ("--sweeps 5", "--sweeps is not a setting of the method plsc"),
        ("--max-height 5", "needs --limb"),
        ("--settings line.png", "is not JSON"),
        ("--out line.png", "cannot write to the folder line.png"),
    ],
)
def test_wrong_flags_stop_the_run_before_it_starts(line, flags, cause, capsys):
    png("line.png", line)
    assert run("line.png", *flags.split()) == 2
    assert cause in capsys.readouterr().err
    assert not Path("out").exists()


def test_a_cube_gives_tracks_in_the_units_of_its_header_wherever_its_time_is():
    sky = {"CDELT": 72.5, "CUNIT": "km"}
    for name, axis in (("first", 0), ("last", 2)):
        axes = [sky, sky]
        axes.insert(axis, {"CDELT": 5.0, "CUNIT": "s"})
        cards = [(f"{k}{3 - n}", v) for n, keys in enumerate(axes) for k, v in keys.items()]
        fits.writeto(f"{name}.fits", np.moveaxis(growing(), 0, axis), fits.Header(cards))
    assert run("first.fits", "last.fits", "--tracks", "--overlay", "--rois", "--result") == 0
    assert table("first").frame.tolist() == [0, 1, 2, 4, 5]
    assert table("first").track.tolist() == [0] * 5
    assert table("first.tracks").tip_speed.tolist() == pytest.approx([43.5], rel=0.01)
    assert written()["first.csv"] == written()["last.csv"]
    assert len(tifffile.imread("out/first.overlay.tif")) == 6
    assert len(read_segments("out/first.rois.zip", plane=[4]).segments) == 1


def test_a_unit_asks_for_the_calibration_of_a_file(capsys):
    Path("in").mkdir()
    facts = {"axes": "TYX", "unit": "micron", "finterval": 2}
    tifffile.imwrite("in/imagej.tif", growing(), imagej=True, resolution=(5, 5), metadata=facts)
    facts = {"axes": "TYX", "PhysicalSizeX": 0.2, "PhysicalSizeY": 0.2, "TimeIncrement": 2}
    tifffile.imwrite("in/ome.tif", growing(), ome=True, metadata=facts)
    units = {"t": "millisecond", "y": "micrometer", "x": "micrometer"}
    level = {"path": "0", "coordinateTransformations": [{"scale": [2000, 0.2, 0.2]}]}
    image = {"datasets": [level], "axes": [{"name": k, "unit": x} for k, x in units.items()]}
    zarr.open_group("in/ngff.zarr", attributes={"multiscales": [image]})["0"] = growing()
    for flags, speed in {"": 3, "--unit nm --overwrite": 300}.items():
        assert run("in", "--tracks", *flags.split()) == 0
        speeds = [table(f"{name}.tracks").tip_speed[0] for name in ("imagej", "ome", "ngff")]
        assert_allclose(speeds, speed, 0.01)
        assert capsys.readouterr().out.count("Lengths are in pixels, of 0.2") == 3 * (not flags)
    png("plain.png", growing()[0])
    assert run("plain.png", "--unit", "nm") == 1


@pytest.mark.parametrize("form", [{"byteorder": ">"}, {"compression": "zlib", "tile": (32, 32)}])
def test_a_large_tiff_is_read_as_it_is_used(form, monkeypatch):
    monkeypatch.setattr("napari_line_segments.io.tiff.LAZY_BYTES", 0)
    tifffile.imwrite("film.tif", np.uint16(growing()) * 300, **form)
    assert isinstance(read_image(Path("film.tif")).data, da.Array)
    assert run("film.tif") == 0
    assert_allclose(table("film").length, [30, 33, 36, 42, 45], atol=0.5)
    assert_allclose(table("film").intensity_max, 300)


def test_blank_frames_do_not_decide_the_foreground():
    grey = np.zeros((12, 48, 80), np.float32)
    grey[4] = 20 * growing()[0] + np.random.default_rng(0).random((48, 80))
    tifffile.imwrite("grey.tif", grey)
    assert run("grey.tif", "--foreground", "high") == 0
    assert table("grey").frame.tolist() == [4]


def test_the_limb_of_a_header_adds_solar_figures():
    examples.write_limb("limb.fits")
    assert run("limb.fits", "--limb", "header", "--min-height", "0.5") == 0
    assert len(table("limb")) == pytest.approx(len(examples.limb().segments), abs=2)
    assert table("limb").foot_height_arcsec.median() == pytest.approx(0.5, abs=0.2)


def test_excluded_pixels_are_missing(line):
    column = np.zeros_like(line)
    column[:, 28:33] = True
    png("in/line.png", line | column)
    png("in/column.png", column)
    assert run("in", "--exclude", "in/column.png") == 0
    assert list(written()) == ["line.csv"]
    assert_allclose(ends("line"), LINE, atol=0.5)


def test_stacks_may_be_coloured_or_volumes_or_have_channels():
    stack = growing()
    tifffile.imwrite("red.tif", np.uint8(np.where(stack[..., None], [200, 0, 0], 255)))
    assert run("red.tif") == 0
    assert_allclose(table("red").length, [30, 33, 36, 42, 45], atol=0.5)
    tifffile.imwrite("mislabelled.tif", stack, imagej=True, metadata={"axes": "CYX"})
    assert run("mislabelled.tif", "--time-axis", "0") == 0
    rod = np.zeros((40, 2, 20, 20), np.uint8)
    rod[5:35, 1, 9:12, 9:12] = 1
    tifffile.imwrite("rod.tif", rod, imagej=True, metadata={"axes": "ZCYX"})
    assert run("rod.tif", "--volume", "--at", "1=1", "--spacing", "2,1,1", "--overlay") == 0
    assert_allclose(table("rod").length, [60], atol=2)


@pytest.mark.parametrize("flags", ["", "--foreground high", "--foreground bright"])
def test_a_large_zarr_is_searched_in_tiles(flags, monkeypatch, capsys):
    monkeypatch.setattr("napari_line_segments.cli.inputs.MOST_AT_ONCE", 1000)
    image = np.zeros((200, 2600), np.float32)
    image[99:102, 30:2570] = 10
    if flags:
        image += np.random.default_rng(0).normal(size=image.shape)
    image[:, 2560:] = np.nan
    zarr.create_array("wide.zarr", data=image, chunks=(200, 650))
    assert run("wide.zarr", "--overlay", *flags.split(), "--min-length", "30") == 0
    assert_allclose(ends("wide"), [[(100, 29.5), (100, 2559.5)]], atol=3)
    assert table("wide").intensity_mean[0] == pytest.approx(10, abs=0.5)
    assert ("bright lines" in capsys.readouterr().out) == ("bright" in flags)
    assert table("wide").fwhm[0] == pytest.approx(3, abs=0.5)


def test_a_cluster_gives_the_same_files(line, monkeypatch):
    monkeypatch.setattr("napari_line_segments.io.tiff.LAZY_BYTES", 0)
    distributed = pytest.importorskip("distributed")
    png("in/line.png", line)
    tifffile.imwrite("in/stack.tif", growing(), compression="zlib")
    run("in", "--tracks")
    local = written()
    quiet = {"host": "127.0.0.1", "protocol": "tcp", "dashboard_address": None}
    with distributed.LocalCluster(n_workers=1, processes=False, **quiet) as cluster:
        assert run("in", "--tracks", "--overwrite", "--scheduler", cluster.scheduler_address) == 0
        assert cluster.workers[0].state.executed_count >= 7
    assert written() == local


@pytest.mark.parametrize(
    ("words", "unwanted"),
    [
        ("--help", "numpy numba pandas napari"),
        ("detect --help", "pandas napari dask astropy"),
        ("detect line.png --out out", "napari dask zarr astropy matplotlib tifffile"),
    ],
)
def test_a_run_imports_no_more_than_it_needs(line, words, unwanted):
    png("line.png", line)
    command = [sys.executable, "-X", "importtime", "-m", "napari_line_segments.cli", *words.split()]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    modules = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "argparse" in modules
    assert not modules & set(unwanted.split())
