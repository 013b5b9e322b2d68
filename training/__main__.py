"""Train the network on one core, from generated pictures alone, and write it as ONNX."""

import argparse
from pathlib import Path

import numpy as np
import torch

from .export import export
from .lessons import batches, losses
from .network import Network

SHIPPED = Path(__file__).parents[1] / "src/napari_line_segments/grey/axes.onnx"
_REPORT = 1000  # steps


def train(steps: int, seed: int) -> Network:
    torch.set_num_threads(1)
    torch.manual_seed(seed)
    network = Network().to(memory_format=torch.channels_last)  # type: ignore[call-overload]
    # Muon takes matrices, so it is given flat views of the inner convolutions.
    inner = [p for p in network.parameters() if p.ndim == 4 and min(p.shape[:2]) >= 32]
    matrices = [_flat(p.detach()) for p in inner]
    others = [p for p in network.parameters() if not any(p is q for q in inner)]
    optimisers = [
        torch.optim.Muon(matrices, 4e-3, weight_decay=0.05, adjust_lr_fn="match_rms_adamw"),
        torch.optim.AdamW(others, 4e-3, weight_decay=0.01, fused=True),
    ]
    schedules = [
        torch.optim.lr_scheduler.LambdaLR(o, lambda k: min((k + 1) / 100, 1.005 - k / steps))
        for o in optimisers
    ]

    @torch.compile
    def run(inputs: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        with torch.autocast("cpu", torch.bfloat16):
            cells = network(inputs)
            return cells, network.presence(cells)

    total = torch.zeros(4)
    for step, batch in zip(range(1, steps + 1), batches(np.random.default_rng(seed)), strict=False):
        parts = losses(network, *run(batch.features), batch)
        network.zero_grad()
        parts.sum().backward()  # type: ignore[no-untyped-call]
        for matrix, parameter in zip(matrices, inner, strict=True):
            matrix.grad = _flat(parameter.grad)
        for optimiser, schedule in zip(optimisers, schedules, strict=True):
            optimiser.step()
            schedule.step()
        total += parts.detach()
        if step % _REPORT == 0:
            print(step, (total / _REPORT).numpy().round(1), flush=True)
            total.zero_()
    return network


def _flat(weights: torch.Tensor) -> torch.Tensor:
    return weights.permute(0, 2, 3, 1).reshape(len(weights), -1)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--steps", type=int, default=28_000)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--output", type=Path, default=SHIPPED)
    arguments = parser.parse_args()
    export(train(arguments.steps, arguments.seed), arguments.seed, arguments.output)
