"""What both estimators share: two classes of any labels, one of which is the positive."""

from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.multiclass import check_classification_targets, type_of_target
from sklearn.utils.validation import check_is_fitted, validate_data


class BinaryClassifier(ClassifierMixin, BaseEstimator):
    pos_label: Any

    def _read_training_data(self, X: Any, y: Any) -> tuple[np.ndarray, np.ndarray]:
        """Checked rows, and which of them are positive."""
        X, y = validate_data(self, X, y, dtype=np.float64)
        check_classification_targets(y)
        if type_of_target(y, input_name="y") != "binary":
            raise ValueError("Only binary classification is supported; y has more than 2 classes.")
        self.classes_, counts = np.unique(y, return_counts=True)
        if len(self.classes_) < 2:
            raise ValueError("y has only one class; both positive and negative rows are needed.")
        if self.pos_label is not None:
            if self.pos_label not in self.classes_.tolist():
                raise ValueError(f"pos_label={self.pos_label!r} is not one of {self.classes_}.")
            self.pos_label_ = self.pos_label
        elif self.classes_.tolist() in ([0, 1], [-1, 1]):
            self.pos_label_ = self.classes_[1]
        else:
            self.pos_label_ = self.classes_[int(counts[1] <= counts[0])]
        return X, y == self.pos_label_

    @property
    def _sign(self) -> float:
        return 1.0 if self.pos_label_ == self.classes_[1] else -1.0

    def _positive_score(self, X: np.ndarray) -> np.ndarray:
        raise NotImplementedError

    def decision_function(self, X: Any) -> np.ndarray:
        """A score per row. As everywhere in scikit-learn, above 0 means `classes_[1]`."""
        check_is_fitted(self)
        return self._sign * self._positive_score(
            validate_data(self, X, reset=False, dtype=np.float64)
        )

    def predict(self, X: Any) -> np.ndarray:
        """A label per row."""
        above = self.decision_function(X) > 0
        return np.asarray(self.classes_[above.astype(int)])

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = False
        return tags
