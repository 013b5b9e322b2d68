"""A small U-Net that finds the axes of bright lines, with the scaling of its input."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from .targets import DIRECTIONS

# The way aside to the axis in cells, its turn in directions, the log of its width over 4 pixels,
# and the logits of its nearness to a tip behind and ahead.
DETAILS = "aside", "turn", "width", "behind", "ahead"
_BLOCK = 4  # pixels in which local levels are first summed


def features(image: Tensor, known: Tensor) -> Tensor:
    """Differences over the local contrast and the local noise. Gain and offset do not matter."""
    image, weights = image * known, _around(known) + 1e-6

    def mean(values: Tensor) -> Tensor:
        return _around(values) / weights

    def spread(values: Tensor) -> Tensor:
        return functional.interpolate(values, scale_factor=float(_BLOCK), mode="bilinear")

    down, right = _slope(image, known, 2), _slope(image, known, 3)
    relief = (image - spread(mean(image))) * known
    corners = functional.pad(down[..., 1:] - down[..., :-1], (0, 1)) * known
    contrast = mean(relief.abs()) + 1e-6 * mean(image.abs()) + 1e-20
    # A low power, so that a bright line hardly counts as noise for a dim one beside it.
    noise = mean(corners.abs().sqrt().sqrt()).square().square() + 0.003 * contrast
    per_noise, per_contrast = spread(0.3 / noise), spread(0.6 / (contrast + noise))
    scaled = [relief * per_contrast, relief * per_noise, down * per_noise, right * per_noise]
    stacked = torch.cat(scaled, 1)
    return torch.cat([stacked.sign() * (1 + stacked.abs()).log(), 1 - known], 1)


def _around(values: Tensor) -> Tensor:
    """Blocks' means, smoothed over about nine pixels each way."""
    values = functional.avg_pool2d(values, _BLOCK)
    for _ in range(2):
        values = functional.avg_pool2d(values, 5, 1, 2)
    return values


def _slope(image: Tensor, known: Tensor, axis: int) -> Tensor:
    ahead = (slice(None),) * axis + (slice(1, None),)
    behind = (slice(None),) * axis + (slice(None, -1),)
    slope = (image[ahead] - image[behind]) * known[ahead] * known[behind]
    return functional.pad(slope, (0, axis - 2, 0, 3 - axis))


def _layer(before: int, after: int, stride: int = 1, size: int = 3) -> nn.Sequential:
    convolution = nn.Conv2d(before, after, size, stride, (size - 1) // 2, bias=False)
    return nn.Sequential(convolution, nn.BatchNorm2d(after), nn.ReLU(inplace=True))


class _Residual(nn.Module):
    def __init__(self, channels: int) -> None:
        super().__init__()
        self.layer = _layer(channels, channels)

    def forward(self, values: Tensor) -> Tensor:
        changed: Tensor = values + self.layer(values)
        return changed


class Network(nn.Module):
    """`forward` gives each cell's features, from which the three heads read."""

    def __init__(self) -> None:
        super().__init__()
        self.down = nn.ModuleList(
            [
                nn.Sequential(_layer(5, 32, 2, 4), _layer(32, 32)),
                nn.Sequential(_layer(32, 64, 2), _Residual(64)),
                nn.Sequential(_layer(64, 96, 2), _Residual(96)),
                nn.Sequential(_layer(96, 96, 2), _Residual(96), _Residual(96)),
            ]
        )
        self.narrow = nn.ModuleList(
            [nn.Conv2d(96, 96, 1), nn.Conv2d(96, 64, 1), nn.Conv2d(64, 4 * 32, 1)]
        )
        self.up = nn.ModuleList([_Residual(96), _Residual(64), _layer(32, 48)])
        self.presence = nn.Conv2d(48, DIRECTIONS, 1)
        self.details = nn.Linear(48, DIRECTIONS * len(DETAILS))
        self.genuine = nn.Linear(48, 1)  # that this is no gap between dark lines
        nn.init.constant_(self.presence.bias, -4.5)  # type: ignore[arg-type]

    def forward(self, values: Tensor) -> Tensor:
        skipped = []
        for stage in self.down:
            skipped.append(values := stage(values))
        for k, (narrow, stage) in enumerate(zip(self.narrow, self.up, strict=True)):
            values = narrow(values)
            if k < 2:
                values = functional.interpolate(values, scale_factor=2.0)
            else:  # each cell gets features of its own
                values = functional.pixel_shuffle(values, 2)
            values = stage(skipped[2 - k] + values)
        return values


class Finder(nn.Module):
    """The whole of what ships: from pixels to a row for each cell that may hold an axis.

    A row is the cell's place, the logits of presence, that of being genuine, and the details.
    """

    def __init__(self, network: Network) -> None:
        super().__init__()
        self.network = network

    def forward(self, image: Tensor, known: Tensor) -> Tensor:
        network = self.network
        cells = network(features(image, known))
        presence = network.presence(cells)[0]
        row, column = torch.nonzero(presence.amax(0) > -3.5, as_tuple=True)
        flat = row * cells.shape[3] + column
        chosen = cells[0].flatten(1).index_select(1, flat).T
        places = torch.stack([row, column], 1).float()
        heads = presence.flatten(1).index_select(1, flat).T, network.genuine(chosen)
        return torch.cat([places, *heads, network.details(chosen)], 1)
