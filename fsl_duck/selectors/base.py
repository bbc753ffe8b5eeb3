"""scikit-learn's conventions for input and metadata, which both selectors follow."""

from typing import Any, ClassVar

import numpy as np
import pandas as pd
import sklearn
from scipy.sparse import issparse
from sklearn.base import BaseEstimator, is_regressor
from sklearn.feature_selection import SelectorMixin
from sklearn.metrics import check_scoring
from sklearn.model_selection import GroupKFold
from sklearn.utils import check_array, check_consistent_length
from sklearn.utils.metadata_routing import UNUSED, MetadataRouter, MethodMapping, process_routing
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from fsl_duck.data.frames import as_pandas, is_frame
from fsl_duck.data.limits import check_size
from fsl_duck.data.table import Levels, Table
from fsl_duck.errors import FslDuckError
from fsl_duck.scoring.protocol import DEFAULT_FOLDS, Protocol


class Selector(SelectorMixin, BaseEstimator):
    # These two go to the splitter, the estimator and the scorer, which ask for them themselves.
    __metadata_request__fit: ClassVar = {"groups": UNUSED, "sample_weight": UNUSED}

    estimator: Any
    scoring: Any
    cv: Any
    support_: np.ndarray

    def _table(self, X: Any, y: Any, metadata: dict[str, Any]) -> Table:
        """Check the input as scikit-learn does. A frame's text and category columns are nominal."""
        groups, weights = self._groups_and_weights(metadata)
        levels: dict[int, Levels] = {}
        if is_frame(X):
            X = as_pandas(X).copy()
            for place, (_, column) in enumerate(list(X.items())):
                if not pd.api.types.is_numeric_dtype(column := column.infer_objects()):
                    codes, levels[place] = _coded(column.astype(object))
                    X.isetitem(place, np.where(codes < 0, np.nan, codes))
        elif issparse(X):
            check_size(X.shape[0], X.shape[-1])
            X = X.toarray()
        regression = self.estimator is not None and is_regressor(self.estimator)
        values, y = validate_data(
            self,
            X,
            y,
            dtype=np.float64,
            order="C",
            ensure_all_finite="allow-nan",
            ensure_min_samples=2,
            y_numeric=regression,
        )
        check_consistent_length(y, groups, weights)
        if not regression:
            check_classification_targets(y)
        target, classes = (y.astype(float), None) if regression else _coded(y)
        if classes is not None and len(classes) < 2:
            raise FslDuckError("The target has 1 class. Selection needs two or more.")
        places = range(values.shape[1])
        names = tuple(getattr(self, "feature_names_in_", [f"x{place}" for place in places]))
        subjects = None if groups is None else _coded(np.asarray(groups))[0]
        kinds = tuple(map(levels.get, places))
        return Table(names, values, kinds, "y", target, classes, None, subjects, weights=weights)

    def _groups_and_weights(self, metadata: dict[str, Any]) -> tuple[Any, np.ndarray | None]:
        given = {name: value for name, value in metadata.items() if value is not None}
        if given and sklearn.get_config()["enable_metadata_routing"]:
            routed = process_routing(self, "fit", **given)
            given = dict(routed.splitter.split)
            if self.estimator is not None:
                given |= routed.estimator.fit | routed.scorer.score
                if "sample_weight" in given and "sample_weight" not in routed.scorer.score:
                    raise FslDuckError(
                        "Weights that fit the model also weigh its scores here. Ask for them "
                        "with set_score_request(sample_weight=True) on the scorer or estimator."
                    )
        groups, weights = given.pop("groups", None), given.pop("sample_weight", None)
        if given:
            raise FslDuckError(f"fit takes groups and sample_weight, and not {', '.join(given)}.")
        if weights is None:
            return groups, None
        if self.estimator is None:
            raise FslDuckError("The CFS merit takes no sample_weight. Give an estimator.")
        weights = check_array(weights, ensure_2d=False, dtype=np.float64, ensure_non_negative=True)
        if weights.ndim != 1 or not weights.any():
            raise FslDuckError("sample_weight needs one weight a row, not all of them zero.")
        return groups, weights

    def _protocol(self, X: Any, table: Table, **fields: Any) -> Protocol:
        """By default there are five folds, or as many as a very small table allows."""
        most = table.n_rows // 2 if table.classes is None else np.bincount(table.y).max()
        folds = max(2, min(DEFAULT_FOLDS, most)) if self.cv is None else self.cv
        if is_frame(X):
            fields["dtypes"] = dict(zip(table.names, as_pandas(X).dtypes, strict=True))
        return Protocol(
            self.estimator, folds=folds, scoring=self.scoring, arrays=not is_frame(X), **fields
        )

    def get_metadata_routing(self) -> MetadataRouter:
        """Route as `SequentialFeatureSelector` does. A number of folds also takes `groups`."""
        parts = {"splitter": (self.cv if hasattr(self.cv, "split") else GroupKFold(), "split")}
        if self.estimator is not None:
            parts["estimator"] = self.estimator, "fit"
            parts["scorer"] = check_scoring(self.estimator, self.scoring), "score"
        router = MetadataRouter(owner=self)
        for name, (part, method) in parts.items():
            router.add(
                method_mapping=MethodMapping().add(caller="fit", callee=method), **{name: part}
            )
        return router

    def _get_support_mask(self) -> np.ndarray:
        check_is_fitted(self)
        return self.support_

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.sparse = tags.target_tags.required = True
        return tags


def _coded(labels: Any) -> tuple[np.ndarray, tuple[str, ...]]:
    codes, found = pd.factorize(labels, sort=True)
    names = (int(x) if isinstance(x, float) and x.is_integer() else x for x in found.tolist())
    return codes.astype(np.int64), tuple(map(str, names))
