"""Networks to ONNX and back, so that a pool needs no second file to be tuned from."""

import logging
import warnings

import onnx
import torch
from onnx import numpy_helper

from fieldfilter._errors import FieldFilterError
from fieldfilter_training._networks.modules import DetectorNetwork, RecognizerNetwork
from fieldfilter_training._onnx import IR_VERSION

_OPSET = 18  # the oldest that PyTorch's exporter writes


def to_onnx(network: DetectorNetwork | RecognizerNetwork) -> bytes:
    """Batch norm stays unfolded, for tuning; onnxruntime folds it when it loads the file."""
    free = torch.export.Dim.DYNAMIC
    sides = {2: free, 3: free} if isinstance(network, DetectorNetwork) else {3: free}
    network = network.to(memory_format=torch.contiguous_format).eval()
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)  # it misses torchvision, aloud
    with warnings.catch_warnings(action="ignore"):
        program = torch.onnx.export(
            network, (torch.zeros(1, 3, 32, 64),), input_names=["image"],
            output_names=list(network.OUTPUTS), dynamic_shapes=(sides,), opset_version=_OPSET,
            dynamo=True, optimize=False, verbose=False,
        )  # fmt: skip
    model = program.model_proto
    model.ir_version = IR_VERSION
    graph = model.graph
    # The exporter's notes hold stack traces, with the paths of the machine that ran it.
    for part in (model, graph, *graph.node, *graph.input, *graph.output, *graph.initializer):
        del part.metadata_props[:]
    del graph.value_info[:]
    return bytes(model.SerializeToString(deterministic=True))


def load_weights(network: torch.nn.Module, model: bytes) -> None:
    """Take the weights of a stored network, which may be narrower or lack some layers.

    Added channels start with no say, so the network computes what the stored one did.
    """
    stored = {
        tensor.name: torch.tensor(numpy_helper.to_array(tensor))
        for tensor in onnx.load_from_string(model).graph.initializer
    }
    weights = {name: value for name, value in network.state_dict().items() if value.ndim}
    shared = weights.keys() & stored.keys()
    if len(shared) < len(weights) / 2 or any(
        old > new for name in shared for old, new in zip(stored[name].shape, weights[name].shape, strict=False)
    ):  # fmt: skip
        raise FieldFilterError(
            "the pool's network has another architecture, so it cannot be tuned; "
            "use --network keep or --network new"
        )
    for name in shared:
        value, old = weights[name], stored[name]
        value[: len(old)] = 0
        value[tuple(map(slice, old.shape))] = old
