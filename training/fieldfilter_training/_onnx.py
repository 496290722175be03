"""What the skl2onnx converters share, and the export of a pool's member."""

from typing import Any

import numpy as np
from onnx import helper
from skl2onnx import convert_sklearn
from skl2onnx.common.data_types import FloatTensorType
from skl2onnx.helpers.onnx_helper import select_model_inputs_outputs

# Pinned, so that the oldest onnxruntime that we support loads what the newest onnx writes.
IR_VERSION = 8
OPSET = 17


class Graph:
    """Adds nodes for a converter. Inputs are names, or arrays that become constants."""

    def __init__(self, scope: Any, container: Any, real: type = np.float32) -> None:
        self._scope, self._container, self._real = scope, container, real

    def __call__(self, operator: str, *inputs: Any, output: str = "", **attributes: Any) -> str:
        output = output or self._scope.get_unique_variable_name(operator.lower())
        names = [item if isinstance(item, str) else self._constant(item) for item in inputs]
        self._container.add_node(
            operator, names, [output], op_version=min(OPSET, self._container.target_opset),
            name=self._scope.get_unique_operator_name(operator), **attributes,
        )  # fmt: skip
        return output

    def _constant(self, value: Any) -> str:
        array = np.asarray(value)
        array = array.astype(
            {"f": self._real, "U": object, "O": object}.get(array.dtype.kind, np.int64)
        )
        name = str(self._scope.get_unique_variable_name("constant"))
        kind = helper.np_dtype_to_tensor_dtype(array.dtype)
        values = (
            [str(text).encode() for text in array.flat] if array.dtype == object else array.ravel()
        )
        self._container.add_initializer(name, kind, list(array.shape), values)
        return name

    def rbf(self, rows: str, centres: np.ndarray, gamma: float) -> str:
        """exp(−γ‖x − c‖²) by one matrix product: onnxruntime's own SVM is a scalar loop."""
        # Each row gains its norm and a 1 as columns, so that the product is the whole exponent.
        to_norm = np.tile([1.0, 0.0], (centres.shape[1], 1))
        extra = self("Gemm", self("Mul", rows, rows), to_norm, [0.0, 1.0])
        return self(
            "Exp",
            self("Gemm", self("Concat", rows, extra, axis=1), exponent_weights(centres, gamma)),
        )


def exponent_weights(centres: np.ndarray, gamma: float) -> np.ndarray:
    """Maps a row [x, ‖x‖², 1] to −γ‖x − c‖² for each centre c."""
    norms = (centres**2).sum(axis=1)
    return gamma * np.vstack([2 * centres.T, -np.ones(len(centres)), -norms])


def export_member(estimator: Any, features: int) -> bytes:
    """A graph from float32 rows `features` to one `score` each."""
    inputs = [("features", FloatTensorType([None, features]))]
    model = convert_sklearn(estimator, "member", inputs, target_opset=OPSET)
    model = select_model_inputs_outputs(model, ["score"])
    del model.graph.output[:]
    model.graph.output.append(helper.make_tensor_value_info("score", 1, [None]))
    model.ir_version = IR_VERSION
    del model.opset_import[:]
    model.opset_import.append(helper.make_opsetid("", OPSET))
    return bytes(model.SerializeToString(deterministic=True))
