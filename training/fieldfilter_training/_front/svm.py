"""One member of a front: an RBF SVM with its scaling and bias, and its ONNX converter."""

from typing import Any, NamedTuple

import numpy as np
from onnx import TensorProto
from skl2onnx import update_registered_converter
from skl2onnx.common.data_types import FloatTensorType
from sklearn.base import BaseEstimator
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from fieldfilter_training._onnx import Graph, exponent_weights

_MOST_FLOAT32_WEIGHT = 3000  # a score's error is about a millionth of the weights' norm
_KERNEL_CELLS = 2**17  # a block of the kernel that stays in the processor's cache


class Genome(NamedTuple):
    """Decimal logarithms of γ, C− and C+."""

    gamma: float
    c_negative: float
    c_positive: float


def fit_svm(genome: Genome, rows: np.ndarray, positive: np.ndarray) -> SVC:
    penalties = {0: 10**genome.c_negative, 1: 10**genome.c_positive}
    svm = SVC(C=1, gamma=10**genome.gamma, class_weight=penalties, random_state=0)
    return svm.fit(rows, positive.astype(int))


def margins(svm: SVC, rows: np.ndarray, exact: bool = False) -> np.ndarray:
    """`svm.decision_function(rows)` by matrix products, many times faster."""
    kind: Any = np.float64 if exact else np.float32
    right = exponent_weights(svm.support_vectors_, svm.gamma).astype(kind)
    left = np.column_stack([rows, (rows**2).sum(axis=1), np.ones(len(rows))]).astype(kind)
    weights = svm.dual_coef_[0].astype(kind)
    step = max(16, _KERNEL_CELLS // len(weights))
    scores = np.empty(len(rows))
    for start in range(0, len(rows), step):
        kernel = left[start : start + step] @ right
        np.maximum(kernel, -60, out=kernel)  # denormal numbers are very slow
        np.exp(kernel, out=kernel)
        kernel -= 1
        scores[start : start + step] = kernel @ weights
    return scores + _bias(svm)


def _bias(svm: SVC) -> float:
    """The bias that goes with the kernel less 1.

    At a small γ the kernel is near 1 everywhere, and its large weights cancel beyond what float32
    can follow.
    """
    return float(svm.intercept_[0] + svm.dual_coef_.sum())


class FrontMember(BaseEstimator):
    """A trained SVM on the front. It accepts a row when `decision_function` is above 0.

    `gamma`, `c_negative` and `c_positive` are its parameters, `shift` is added to its margin,
    and `tpr` and `fpr` are its rates on the validation rows.
    """

    def __init__(
        self, scaler: StandardScaler, svm: SVC, shift: float, tpr: float, fpr: float
    ) -> None:
        self.scaler = scaler
        self.svm = svm
        self.shift = shift
        self.tpr = tpr
        self.fpr = fpr

    @property
    def gamma(self) -> float:
        return float(self.svm.gamma)

    @property
    def c_negative(self) -> float:
        return float(self.svm.class_weight[0])

    @property
    def c_positive(self) -> float:
        return float(self.svm.class_weight[1])

    def decision_function(self, X: Any) -> np.ndarray:
        rows = self.scaler.transform(np.asarray(X, np.float64))
        return np.asarray(self.svm.decision_function(rows) + self.shift)

    def predict(self, X: Any) -> np.ndarray:
        """True for the rows that it accepts."""
        return self.decision_function(X) > 0

    def __repr__(self, N_CHAR_MAX: int = 0) -> str:
        names = "tpr", "fpr", "gamma", "c_negative", "c_positive", "shift"
        return f"FrontMember({', '.join(f'{name}={getattr(self, name):.4g}' for name in names)})"


def _parse(scope: Any, model: FrontMember, inputs: Any, custom_parsers: Any = None) -> Any:
    operator = scope.declare_local_operator("FieldfilterFrontMember", model)
    operator.inputs = inputs
    operator.outputs.append(scope.declare_local_variable("score", FloatTensorType([None])))
    return operator.outputs


def _convert(scope: Any, operator: Any, container: Any) -> None:
    member = operator.raw_operator
    svm, scaler = member.svm, member.scaler
    wide = np.linalg.norm(svm.dual_coef_) > _MOST_FLOAT32_WEIGHT
    graph = Graph(scope, container, np.float64 if wide else np.float32)
    real = TensorProto.DOUBLE if wide else TensorProto.FLOAT
    rows = graph("Cast", operator.inputs[0].full_name, to=real)
    rows = graph("Div", graph("Sub", rows, scaler.mean_), scaler.scale_)
    kernel, bias = graph.rbf(rows, svm.support_vectors_, svm.gamma), svm.intercept_[0]
    if np.abs(svm.dual_coef_).sum() > _MOST_FLOAT32_WEIGHT:  # else it is not worth a pass
        kernel, bias = graph("Sub", kernel, 1.0), _bias(svm)
    # With the one row first, onnxruntime takes its quicker path for a vector.
    scores = graph("Gemm", svm.dual_coef_, kernel, [bias + member.shift], transB=1)
    scores = graph("Cast", scores, to=TensorProto.FLOAT)
    graph("Reshape", scores, [-1], output=operator.outputs[0].full_name)


update_registered_converter(
    FrontMember, "FieldfilterFrontMember", lambda operator: None, _convert, parser=_parse
)
