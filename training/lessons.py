"""Batches of pictures, and what the network loses on them."""

from collections import deque
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from .chance import Rng
from .network import DETAILS, Network, features
from .pictures import Picture, picture, turned
from .targets import DIRECTIONS, targets

_SHOWN, _INVERTED, _FRESH = 10, 2, 3  # pictures in a batch, and those of them that are new
_KEPT = 12_000
_WEIGHTS = torch.tensor([0.5, 0.3, 1.0])  # of the first details


class Batch(NamedTuple):
    """The last pictures are inverted, and have no targets."""

    features: Tensor
    presence: Tensor
    details: Tensor


def batches(rng: Rng) -> Iterator[Batch]:
    """A picture is shown about four times, turned in different ways."""
    kept: deque[Picture] = deque((picture(rng) for _ in range(1000)), _KEPT)
    while True:
        kept.extend(picture(rng) for _ in range(_FRESH))
        chosen = rng.integers([len(kept), 8], size=(_SHOWN + _INVERTED, 2))
        shown = [turned(kept[k], way) for k, way in chosen]
        images = np.stack([p.image for p in shown])[:, None]
        known = np.stack([p.known for p in shown], dtype=np.float32)[:, None]
        images[_SHOWN:] *= -1
        inputs = features(torch.from_numpy(images), torch.from_numpy(known))
        wanted = zip(*(targets(p.vertices, p.offsets) for p in shown[:_SHOWN]), strict=True)
        yield Batch(
            inputs.to(torch.bfloat16, memory_format=torch.channels_last),
            *(torch.from_numpy(np.stack(part)) for part in wanted),
        )


def losses(network: Network, cells: Tensor, logits: Tensor, batch: Batch) -> Tensor:
    """Those of presence, the axis, its tips, and being genuine; each for a picture."""
    cells, logits = cells.permute(0, 2, 3, 1), logits.permute(0, 2, 3, 1).float()
    entropy = functional.binary_cross_entropy_with_logits
    # Otherwise the most crowded pictures would teach nearly everything.
    say = (500 / (200 + batch.presence.sum((1, 2, 3), keepdim=True))).sqrt()
    presence = entropy(logits[:_SHOWN], batch.presence, say, reduction="sum")

    level = batch.presence.flatten()
    marked = torch.nonzero(level > 0.1)[:, 0]
    mass = logits.detach().amax(3).sigmoid().flatten()
    likely = torch.nonzero(mass > 0.15)[:, 0]
    chosen = cells.flatten(0, 2).index_select(0, torch.cat([marked // DIRECTIONS, likely])).float()

    said = network.details(chosen[: len(marked)]).view(-1, DIRECTIONS, len(DETAILS))
    said = said[torch.arange(len(marked)), marked % DIRECTIONS]
    wanted = batch.details.flatten(0, 3)[marked]
    weight = (level[marked] * say.flatten()[marked // batch.presence[0].numel()])[:, None]
    misses = functional.smooth_l1_loss(said[:, :3], wanted[:, :3], reduction="none", beta=0.1)
    tips = entropy(said[:, 3:], wanted[:, 3:], weight, reduction="sum")

    is_upright = (likely < len(level) // DIRECTIONS).float()
    weight_of_kind = mass[likely] * (is_upright + (1 - is_upright) * _SHOWN / _INVERTED)
    guess = network.genuine(chosen[len(marked) :])[:, 0]
    genuine = entropy(guess, is_upright, weight_of_kind, reduction="sum")
    axis = (weight * _WEIGHTS * misses).sum()
    return torch.stack([presence, axis, 1.5 * tips, 0.15 * genuine]) / _SHOWN
