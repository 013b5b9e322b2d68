"""Images to try the detector on."""

import numpy as np
from PIL import Image, ImageDraw
from scipy import ndimage

HALPHA_URL = (
    "https://raw.githubusercontent.com/deepsuncode/FibrilNet/"
    "1c7b67da8399e3d2182d9c7ca93d77fbea4f8749/FibrilNet/data/test/har000_20170713_201558.png"
)
HALPHA_SHA256 = "a21a5aa34bb1e607d76e88e6ef80ff79d7423209b7171b718336a578eecd911c"
HALPHA_CREDIT = (
    "Goode Solar Telescope, Big Bear Solar Observatory, 13 July 2017; "
    "from FibrilNet (Jiang et al. 2021), MIT licence"
)


def spicules() -> np.ndarray:
    """A mask of bushes of jets that lean and cross above a curved limb, with speckle."""
    rng = np.random.default_rng(4)
    shape = (360, 560)
    strokes = []
    for bush in np.linspace(75, 485, 6):
        for lean in np.linspace(-0.45, 0.45, 6) + rng.normal(0, 0.06, 6):
            column = bush + 70 * lean + rng.normal(0, 3)
            foot = np.array([315 + (column - 280) ** 2 / 2200 - rng.uniform(0, 25), column])
            tip = foot + rng.uniform(90, 270) * np.array([-np.cos(lean), np.sin(lean)])
            strokes.append((foot, np.clip(tip, 8, np.subtract(shape, 8)), rng.uniform(2.5, 6)))
    roughness = ndimage.gaussian_filter(rng.normal(size=shape), 1)
    cover = ndimage.gaussian_filter(_draw(shape, strokes), 0.7)
    mask: np.ndarray = (cover + 0.25 * roughness > 0.5) | (rng.random(shape) < 0.004)
    return mask


def drawing() -> np.ndarray:
    """A grey picture of a house, a fence and a star, in dark ink on white paper."""
    turns = np.arange(6) * 0.8 * np.pi
    star = np.column_stack([90 - 62 * np.cos(turns), 400 + 62 * np.sin(turns)])
    paths = [
        ([(170, 60), (320, 60)], 5),
        ([(170, 260), (320, 260)], 5),
        ([(190, 35), (60, 160), (190, 285)], 7),
        ([(320, 20), (320, 500)], 5),
        ([(320, 90), (225, 90), (225, 140), (320, 140)], 3),
        ([(205, 175), (205, 235), (265, 235), (265, 175), (205, 175)], 3),
        ([(205, 205), (265, 205)], 2),
        ([(235, 175), (235, 235)], 2),
        *[([(row, 290), (row, 490)], 3) for row in (262, 295)],
        *[([(240, column), (320, column)], 4) for column in range(310, 480, 32)],
        (star.tolist(), 2.5),
    ]
    strokes = [
        (np.array(path[i]), np.array(path[i + 1]), width)
        for path, width in paths
        for i in range(len(path) - 1)
    ]
    return np.asarray(250 - 220 * _draw((350, 520), strokes), np.uint8)


def halpha() -> np.ndarray:
    """A real frame of solar fibrils, downloaded once and then cached. See `HALPHA_CREDIT`."""
    import pooch  # slow to import, and only this sample needs it

    path = pooch.retrieve(
        HALPHA_URL, HALPHA_SHA256, "gst_halpha.png", pooch.os_cache("napari-line-segments")
    )
    with Image.open(path) as picture:
        return np.array(picture)


def _draw(
    shape: tuple[int, int], strokes: list[tuple[np.ndarray, np.ndarray, float]], zoom: int = 4
) -> np.ndarray:
    """The share of each pixel that strokes cover, each given by two ends and a width."""
    canvas = Image.new("L", (shape[1] * zoom, shape[0] * zoom))
    pen = ImageDraw.Draw(canvas)
    for start, end, width in strokes:
        pen.line([*(start[::-1] + 0.5) * zoom, *(end[::-1] + 0.5) * zoom], 255, round(width * zoom))
    return np.asarray(np.asarray(canvas.reduce(zoom)) / 255)
