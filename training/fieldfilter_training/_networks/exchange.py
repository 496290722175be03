"""Networks to ONNX and back, so that a pool needs no second file to be tuned from."""

import json
import logging
import warnings
from collections.abc import Iterable
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import onnx
import torch
from onnx import numpy_helper
from onnxruntime.quantization import CalibrationDataReader, QuantType, quantize_static

from fieldfilter._errors import FieldFilterError
from fieldfilter_training._networks.modules import DetectorNetwork
from fieldfilter_training._onnx import IR_VERSION
from fieldfilter_training._synthesis.texts import ALPHABET

_OPSET = 18  # the oldest that PyTorch's exporter writes
_FOR_TUNING = "float."  # the prefix of weights that the graph itself does not use


class _Examples(CalibrationDataReader):
    def __init__(self, batches: Iterable[np.ndarray]) -> None:
        self._batches = iter(batches)

    def get_next(self) -> dict[str, np.ndarray] | None:
        return next(({"image": batch} for batch in self._batches), None)


def to_onnx(network: torch.nn.Module, examples: Iterable[np.ndarray]) -> bytes:
    """In 8 bits, which takes about half the time. `examples` show the activations' ranges."""
    examples, free = list(examples), torch.export.Dim.DYNAMIC
    is_reader = not isinstance(network, DetectorNetwork)
    sides = {0: free, 3: free} | ({} if is_reader else {2: free})
    network = network.to(memory_format=torch.contiguous_format).eval()
    logging.disable(logging.WARNING)  # the exporter and the quantizer both give advice
    try:
        with warnings.catch_warnings(action="ignore"), TemporaryDirectory() as folder:
            program = torch.onnx.export(
                network, (torch.from_numpy(examples[0][[0, 0]]),), input_names=["image"],
                output_names=list(network.OUTPUTS), dynamic_shapes=(sides,),
                opset_version=_OPSET, dynamo=True, verbose=False,
            )  # fmt: skip
            path = Path(folder, "network.onnx")
            # A reader's first and last steps stay exact: they cost little, and confidence needs it.
            nodes = list(program.model_proto.graph.node)
            layers = [at for at, node in enumerate(nodes) if node.op_type == "Relu"]
            inner = [node.name for node in nodes[layers[0] - 1 : layers[-1] + 1]]
            # With a bit to spare in the weights, CPUs without VNNI do not saturate.
            quantize_static(
                program.model_proto, path, _Examples(examples), per_channel=True, reduce_range=True,
                activation_type=QuantType.QUInt8, weight_type=QuantType.QInt8,
                nodes_to_quantize=inner if is_reader else None,
                extra_options={"CalibMovingAverage": True},
            )  # fmt: skip
            model = onnx.load(path)
    finally:
        logging.disable(logging.NOTSET)
    model.ir_version = IR_VERSION
    graph = model.graph
    # The exporter's notes hold stack traces, with the paths of the machine that ran it.
    for part in (model, graph, *graph.node, *graph.input, *graph.output, *graph.initializer):
        del part.metadata_props[:]
    del graph.value_info[:]
    if is_reader:
        model.metadata_props.add(key="alphabet", value=json.dumps(ALPHABET))
    graph.initializer.extend(
        numpy_helper.from_array(value.half().numpy(), _FOR_TUNING + name)
        for name, value in _weights(network).items()
    )
    return bytes(model.SerializeToString(deterministic=True))


def _weights(network: torch.nn.Module) -> dict[str, torch.Tensor]:
    return {name: value for name, value in network.state_dict().items() if value.ndim}


def load_weights(network: torch.nn.Module, model: bytes) -> None:
    """Take the weights of a stored network, which may be narrower or lack some layers.

    Added channels start with no say, so the network computes what the stored one did.
    """
    tensors = onnx.load_from_string(model).graph.initializer
    own = [t for t in tensors if t.name.startswith(_FOR_TUNING)] or tensors  # format 1 is all float
    stored = {t.name.removeprefix(_FOR_TUNING): torch.tensor(numpy_helper.to_array(t)) for t in own}
    weights = _weights(network)
    shared = weights.keys() & stored.keys()
    if len(shared) < len(weights) / 2 or any(
        old > new
        for name in shared
        for old, new in zip(stored[name].shape, weights[name].shape, strict=False)
    ):
        raise FieldFilterError(
            "the pool's network has another architecture, so it cannot be tuned; "
            "use --network keep or --network new"
        )
    for name in shared:
        value, old = weights[name], stored[name]
        value[: len(old)] = 0
        value[tuple(map(slice, old.shape))] = old
