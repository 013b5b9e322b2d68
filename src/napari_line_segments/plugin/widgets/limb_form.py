"""The controls that say where the solar limb is."""

from typing import Any, Literal

import numpy as np
from magicgui.widgets import ComboBox, PushButton
from napari.components import ViewerModel
from napari.layers import Layer, Points
from pydantic import BaseModel, Field

from ...measure.solar import KM_PER_ARCSEC, NORTH_DOWN, NORTH_UP, Limb, solar_axes
from ..layers.region import Region, data_to_world
from ..qt.controls import column, controls_for, fill, group, parse, row

NONE, HEADER, TYPED, CLICKED = "none", "from the FITS header", "typed values", "clicked points"
POINTS_NAME = "clicks on the limb"


class _Circle(BaseModel):
    row: float | None = Field(None, title="Centre row", description="Of the disc, in pixels.")
    column: float | None = Field(None, title="Centre column", description="Of the disc, in pixels.")
    radius: float | None = Field(None, gt=0, title="Radius", description="Of the disc, in pixels.")


class _Sky(BaseModel):
    scale: float | None = Field(
        None,
        gt=0,
        title="Arcsec a pixel",
        description="If blank, the layer's scale if that is in arcsec; or else heights in pixels.",
    )
    km: float = Field(
        KM_PER_ARCSEC, gt=0, title="Km an arcsec", description="The default is for 1 au."
    )
    north: Literal["down", "up"] = Field(
        "down",
        title="North is",
        description="On screen, with west to the right. napari shows FITS images north down.",
    )


class LimbForm:
    """Its `controls` describe a `Limb`; `changed` is called when they or the points do."""

    def __init__(
        self, viewer: ViewerModel, changed: Any, show: PushButton | None = None, sky: bool = True
    ) -> None:
        """`show` is a button that draws the limb. Without `sky`, only the circle is asked for."""
        self._viewer, self._changed, self._asks_sky = viewer, changed, sky
        self.way = ComboBox(
            name="way",
            label="Solar limb",
            choices=[NONE, HEADER, TYPED, CLICKED],
            tooltip="Adds foot, tip, height, inclination to the radial and position angle.",
        )
        self.circle = group(controls_for(_Circle))
        for control in self.circle:
            control.native.setPlaceholderText("pixels")
        self.sky = group(controls_for(_Sky))
        self.click_button = PushButton(
            text="Click on the limb", tooltip=f"Add points to the layer {POINTS_NAME!r}."
        )
        self.show_button = show
        buttons = row(self.click_button, *([] if show is None else [show]))
        self.controls = column(group([self.way]), self.circle, self.sky, buttons)
        self.way.changed.connect(self.refresh)
        for control in (self.way, *self.circle, *self.sky):
            control.changed.connect(lambda: changed())
        self.click_button.clicked.connect(self._start_clicking)

    def refresh(self) -> None:
        """Show only the controls that the chosen way needs."""
        way = self.way.value
        self.circle.visible, self.click_button.visible = way == TYPED, way == CLICKED
        self.sky.visible = self._asks_sky and way in (TYPED, CLICKED)
        if self.show_button is not None:
            self.show_button.visible = way != NONE

    def show(self, limb: Limb | str | None) -> None:
        """Set the controls to a limb, to "header", or to none."""
        if isinstance(limb, Limb):
            fill(
                self.circle,
                dict(zip(_Circle.model_fields, (*limb.centre, limb.radius), strict=True)),
            )
            north = "up" if limb.axes[0][0] < 0 else "down"
            fill(
                self.sky, {"scale": limb.arcsec_per_pixel, "km": limb.km_per_arcsec, "north": north}
            )
        self.way.value = TYPED if isinstance(limb, Limb) else HEADER if limb else NONE

    def limb(self, lines: Layer, region: Region, image: Layer | None) -> Limb | None:
        """The limb in the array coordinates of a layer of segments."""
        if self.way.value == NONE:
            return None
        if len(region.axes) != 2:
            raise ValueError("a limb applies only to segments in a plane")
        if self.way.value == HEADER:
            return _in_header(image, region)
        sky = parse(_Sky, self.sky)
        side = float(np.sqrt(region.spacing.prod()))
        scale = sky.scale or (side if region.unit == "arcsec" else None)
        axes: Any = (NORTH_UP if sky.north == "up" else NORTH_DOWN) * (region.spacing / side)
        axes = tuple(map(tuple, axes.tolist()))
        if self.way.value == CLICKED:
            return Limb.from_points(self._clicks(lines, region), scale, sky.km, axes)
        circle = parse(_Circle, self.circle)
        if circle.row is None or circle.column is None or circle.radius is None:
            raise ValueError("type the disc's centre and radius")
        return Limb((circle.row, circle.column), circle.radius, scale, sky.km, axes)

    def _points(self) -> Points | None:
        layers = self._viewer.layers
        return next((x for x in layers if isinstance(x, Points) and x.name == POINTS_NAME), None)

    def _start_clicking(self) -> None:
        points = self._points()
        if points is None:
            layers = self._viewer.layers
            extent = layers.extent
            points = self._viewer.add_points(
                name=POINTS_NAME,
                ndim=self._viewer.dims.ndim,
                size=np.ptp(extent.world[:, -1]) / extent.step[-1] / 80,
                face_color="yellow",
                scale=extent.step,
                units=layers.units,
            )
            self._changed()
        self._viewer.layers.selection.active = points
        points.mode = "add"

    def _clicks(self, lines: Layer, region: Region) -> np.ndarray:
        points = self._points()
        if points is None:
            raise ValueError("press 'Click on the limb', then click three or more points on it")
        points.events.data.connect(self._changed)
        ndim, units = self._viewer.dims.ndim, self._viewer.layers.units
        world = np.column_stack([points.data, np.ones(len(points.data))])
        world = np.pad(world @ data_to_world(points, units).T, ((0, 0), (ndim - points.ndim, 0)))
        pixels = np.linalg.solve(data_to_world(lines, units), world[:, -lines.ndim - 1 :].T)
        return np.asarray(pixels[region.axes].T)


def _in_header(layer: Layer | None, region: Region) -> Limb:
    """The limb in the header of a layer that was opened from a FITS file."""
    header: Any = None if layer is None else layer.metadata.get("fits_header")
    if header is None:
        raise ValueError('the image has no FITS header: set "Solar limb" to none, or another way')
    if sorted(region.ndim - number for number in solar_axes(header)) != region.axes:
        raise ValueError("the segments do not lie in the plane of the header's solar axes")
    return Limb.from_header(header)
