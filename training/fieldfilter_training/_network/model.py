"""The two networks: each a table of layers, run by PyTorch and written as ONNX."""

from typing import NamedTuple

import numpy as np
import onnx
import torch
from onnx import TensorProto, helper, numpy_helper
from torch import nn
from torch.nn import functional

from fieldfilter._errors import FieldFilterError
from fieldfilter._pool.recognizer import CLASSES
from fieldfilter_training._onnx import IR_VERSION, OPSET


class Layer(NamedTuple):
    """A convolution with batch norm. Its output is doubled in size if `grow`, then `add` is
    added, then ReLU is applied."""

    name: str
    source: str
    channels: int
    kernel: tuple[int, int] = (3, 3)
    stride: tuple[int, int] = (1, 1)
    reach: int = 1  # dilation along the line
    add: str | None = None
    grow: bool = False


class Architecture(NamedTuple):
    layers: tuple[Layer, ...]
    heads: dict[str, tuple[str, int]]  # each one's source and channels
    outputs: dict[str, list[str]]  # of the ONNX graph: the layers and heads that each one stacks


_HALVE = 2, 2
FEATURES = Architecture(
    (
        Layer("edges", "darkness", 16, (5, 5), _HALVE),
        Layer("strokes1", "edges", 24, stride=_HALVE),
        Layer("strokes2", "strokes1", 24),
        Layer("letters1", "strokes2", 56, stride=_HALVE),
        Layer("letters2", "letters1", 56, add="letters1"),
        Layer("letters3", "letters2", 56, add="letters2"),
        Layer("words1", "letters3", 64, stride=_HALVE),
        Layer("words2", "words1", 64, (1, 3), add="words1"),
        Layer("words3", "words2", 64, (1, 3), reach=2, add="words2"),
        Layer("in_word", "words3", 56, (1, 1), add="letters3", grow=True),
        Layer("in_line", "in_word", 56, (1, 3), add="in_word"),
        Layer("in_letter", "in_line", 24, (1, 1), add="strokes2", grow=True),
        Layer("hidden", "in_letter", 24, (1, 1)),
    ),
    # `names` only shapes the features, and is not run after training.
    {"logit": ("hidden", 1), "names": ("hidden", 10), "turns": ("words3", 4)},
    {"cells": ["hidden", "logit"], "turns": ["turns"]},
)
SPELLER = Architecture(
    (
        Layer("edges", "darkness", 16, (5, 5), _HALVE),
        Layer("strokes1", "edges", 48, stride=_HALVE),
        Layer("strokes2", "strokes1", 48, add="strokes1"),
        Layer("parts1", "strokes2", 64, stride=(2, 1)),
        Layer("parts2", "parts1", 64, add="parts1"),
        Layer("parts3", "parts2", 64, add="parts2"),
        Layer("line1", "parts3", 128, (4, 1)),
        Layer("line2", "line1", 128, (1, 3), add="line1"),
        Layer("line3", "line2", 128, (1, 3), reach=2, add="line2"),
        Layer("line4", "line3", 128, (1, 3), reach=4, add="line3"),
    ),
    {"frames": ("line4", CLASSES)},
    {"frames": ["frames"]},
)


def _padding(layer: Layer) -> tuple[int, int]:
    """None across an even height: such a kernel takes in all the rows at once."""
    height, width = layer.kernel
    return height // 2 * (height % 2), width // 2 * layer.reach


class Network(nn.Module):
    def __init__(self, architecture: Architecture, seed: int) -> None:
        super().__init__()
        self._layers, self._heads, self._outputs = architecture
        channels = {"darkness": 1} | {layer.name: layer.channels for layer in self._layers}
        self._channels = channels | {name: count for name, (_, count) in self._heads.items()}
        with torch.random.fork_rng():
            torch.manual_seed(seed)
            for layer in self._layers:
                convolution = nn.Conv2d(
                    channels[layer.source], layer.channels, layer.kernel, layer.stride,
                    _padding(layer), (1, layer.reach), bias=False,
                )  # fmt: skip
                self.add_module(
                    layer.name, nn.Sequential(convolution, nn.BatchNorm2d(layer.channels))
                )
            for name, (source, outputs) in self._heads.items():
                self.add_module(name, nn.Conv2d(channels[source], outputs, 1))
        self.to(memory_format=torch.channels_last)

    def forward(self, darkness: torch.Tensor) -> dict[str, torch.Tensor]:
        maps = {"darkness": darkness.contiguous(memory_format=torch.channels_last)}
        for layer in self._layers:
            output = self.get_submodule(layer.name)(maps[layer.source])
            if layer.grow:
                output = functional.interpolate(output, scale_factor=2)
            if layer.add:
                output = output + maps[layer.add]
            maps[layer.name] = functional.relu(output, inplace=True)
        return {
            name: self.get_submodule(name)(maps[source])
            for name, (source, _) in self._heads.items()
        }

    def _weights(self) -> dict[str, torch.Tensor]:
        return {name: value for name, value in self.state_dict().items() if value.ndim}

    def load_onnx(self, content: bytes) -> None:
        """Take the weights of an exported network, so that a pool needs no second file."""
        stored = {
            tensor.name: numpy_helper.to_array(tensor)
            for tensor in onnx.load_from_string(content).graph.initializer
        }
        for name, value in self._weights().items():
            if name not in stored or stored[name].shape != value.shape:
                raise FieldFilterError(
                    "the pool's network has another architecture, so it cannot be tuned; "
                    "use --network keep or --network new"
                )
            value.copy_(torch.tensor(stored[name]))

    def to_onnx(self) -> bytes:
        nodes: list[onnx.NodeProto] = []

        def node(operator: str, inputs: list[str], output: str = "", **attributes: object) -> str:
            output = output or f"{operator}{len(nodes)}"
            nodes.append(helper.make_node(operator, inputs, [output], **attributes))
            return output

        for layer in self._layers:
            output = node(
                "Conv", [layer.source, f"{layer.name}.0.weight"], kernel_shape=layer.kernel,
                strides=layer.stride, pads=_padding(layer) * 2, dilations=[1, layer.reach],
            )  # fmt: skip
            norm = [
                f"{layer.name}.1.{p}" for p in ("weight", "bias", "running_mean", "running_var")
            ]
            output = node("BatchNormalization", [output, *norm])
            if layer.grow:
                output = node(
                    "Resize", [output, "", "double"], mode="nearest", nearest_mode="floor",
                    coordinate_transformation_mode="asymmetric",
                )  # fmt: skip
            node("Relu", [node("Add", [output, layer.add]) if layer.add else output], layer.name)
        for name, (source, _) in self._heads.items():
            node("Conv", [source, f"{name}.weight", f"{name}.bias"], name)
        for name, parts in self._outputs.items():
            if parts != [name]:
                node("Concat", parts, name, axis=1)

        weights = {name: value.contiguous().numpy() for name, value in self._weights().items()}
        if any(layer.grow for layer in self._layers):
            weights["double"] = np.array([1, 1, 2, 2], np.float32)
        tensors = [
            helper.make_tensor_value_info(
                name, TensorProto.FLOAT, [1, sum(self._channels[p] for p in parts), None, None]
            )
            for name, parts in ({"darkness": ["darkness"]} | self._outputs).items()
        ]
        initializers = [numpy_helper.from_array(value, name) for name, value in weights.items()]
        graph = helper.make_graph(nodes, "network", tensors[:1], tensors[1:], initializers)
        opsets = [helper.make_opsetid("", OPSET)]
        model = helper.make_model(graph, ir_version=IR_VERSION, opset_imports=opsets)
        return bytes(model.SerializeToString())
