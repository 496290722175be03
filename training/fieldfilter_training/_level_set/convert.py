"""The level set in ONNX: the projection, then linear interpolation in the grid."""

from itertools import product
from typing import Any

import numpy as np
from onnx import TensorProto
from skl2onnx import update_registered_converter
from skl2onnx.common.data_types import FloatTensorType, Int64TensorType, StringTensorType

from fieldfilter_training._level_set.projection import Projection
from fieldfilter_training._onnx import Graph

_ALIAS = "FieldfilterLevelSetClassifier"


def register(estimator: type) -> None:
    update_registered_converter(estimator, _ALIAS, lambda operator: None, _convert, parser=_parse)


def _parse(scope: Any, model: Any, inputs: Any, custom_parsers: Any = None) -> Any:
    operator = scope.declare_local_operator(_ALIAS, model)
    operator.inputs = inputs
    label_type = StringTensorType if model.classes_.dtype.kind in "UO" else Int64TensorType
    operator.outputs.append(scope.declare_local_variable("label", label_type([None])))
    operator.outputs.append(scope.declare_local_variable("score", FloatTensorType([None])))
    return operator.outputs


def _convert(scope: Any, operator: Any, container: Any) -> None:
    model, graph = operator.raw_operator, Graph(scope, container)
    # A DataFrame arrives as one input per column.
    columns = [graph("Cast", given.full_name, to=TensorProto.FLOAT) for given in operator.inputs]
    coordinates = _project(graph, model._projection, graph("Concat", *columns, axis=1))
    scores = _interpolate(graph, model._sign * model.level_set_, coordinates)
    label, score = (output.full_name for output in operator.outputs)
    graph("Reshape", scores, [-1], output=score)
    index = graph("Cast", graph("Greater", score, 0.0), to=TensorProto.INT64)
    labels = model.classes_ if model.classes_.dtype.kind in "UO" else model.classes_.astype(int)
    graph("Gather", labels, index, output=label)


def _project(graph: Graph, projection: Projection, rows: str) -> str:
    rows = graph("Gather", rows, projection.columns, axis=1)
    rows = graph("Asinh", graph("Div", graph("Sub", rows, projection.centre), projection.spread))
    if supervised := projection.supervised:
        basis = graph("Concat", rows, graph.rbf(rows, supervised.centres, supervised.gamma), axis=1)
        rows = graph("Gemm", basis, supervised.weights, supervised.bias)
    rows = graph("Div", graph("Sub", rows, projection.origin), projection.cell)
    return graph("Min", graph("Max", rows, projection.least), projection.most)


def _interpolate(graph: Graph, grid: np.ndarray, coordinates: str) -> str:
    size, dimensions = len(grid), grid.ndim
    corners = np.array(list(product((0.0, 1.0), repeat=dimensions)))
    strides = float(size) ** np.arange(dimensions)[::-1, None]
    base = graph("Min", graph("Floor", coordinates), size - 2.0)
    cells = graph("Add", graph("Gemm", base, strides), (corners @ strides).T)
    values = graph("Gather", grid.ravel(), graph("Cast", cells, to=TensorProto.INT64))
    fraction = graph("Sub", coordinates, base)
    for axis, far in enumerate(corners.T):
        along = graph("Gather", fraction, [axis], axis=1)
        values = graph("Mul", values, graph("Add", graph("Mul", along, 2 * far - 1), 1 - far))
    return graph("Gemm", values, np.ones((len(corners), 1)))
