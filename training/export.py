"""The trained network as an ONNX file, with eight-bit weights: half the time, at no loss."""

from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import onnx
import torch
from onnxruntime import quantization

from .network import Finder, Network
from .pictures import picture

_PICTURES = 300  # from which the range of each layer's values is taken


class _Samples(quantization.CalibrationDataReader):
    def __init__(self, seed: int) -> None:
        rng = np.random.default_rng([seed, 1])
        self._pictures = (picture(rng) for _ in range(_PICTURES))

    def get_next(self) -> dict[str, np.ndarray] | None:
        if (shown := next(self._pictures, None)) is None:
            return None
        return {"image": shown.image[None, None], "known": np.float32(shown.known[None, None])}


def export(network: Network, seed: int, path: Path) -> None:
    names, blank = ["image", "known"], torch.ones(1, 1, 64, 64)
    with TemporaryDirectory() as folder:
        plain = Path(folder, "plain.onnx")
        torch.onnx.export(
            Finder(network),
            (blank, blank.clone()),
            plain,
            input_names=names,
            dynamic_axes={name: {2: "rows", 3: "columns"} for name in names},
            opset_version=17,
            dynamo=False,
        )
        nodes = [node.name for node in onnx.load(plain).graph.node]
        quantization.quantize_static(
            plain,
            path,
            _Samples(seed),
            per_channel=True,
            reduce_range=True,  # or sums overflow on processors without VNNI
            activation_type=quantization.QuantType.QUInt8,
            # The scaling of the input and the three heads stay exact.
            nodes_to_quantize=[name for name in nodes if name.startswith("/network/")],
            op_types_to_quantize=["Conv", "Add", "Relu", "Resize", "DepthToSpace"],
            extra_options={"CalibMovingAverage": True},
        )
