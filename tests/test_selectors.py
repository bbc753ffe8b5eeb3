import numpy as np
import pytest
from generated import generated_frame
from sklearn.linear_model import LinearRegression
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import parametrize_with_checks

from fsl_duck import ExhaustiveSelector, FslDuckError, ScatterSearchSelector


@parametrize_with_checks([ExhaustiveSelector(GaussianNB()), ScatterSearchSelector(random_state=0)])
def test_scikit_learn_accepts_the_selectors(estimator, check):
    check(estimator)


def test_the_selector_and_the_warehouse_agree(warehouse):
    frame = generated_frame("everything")
    X, y = frame.drop(columns="label"), frame["label"]
    warehouse.enumerate(frame, "nb")
    best = warehouse.best()
    for kind, one_error in (("best", False), ("within one SE", True)):
        selector = ExhaustiveSelector(GaussianNB(), one_standard_error=one_error).fit(X, y)
        expected = best[best["kind"] == kind].iloc[0]
        assert list(selector.get_feature_names_out()) == list(expected["features"])
        assert selector.best_score_ == selector.scores_[expected["mask"]] == expected["fitness"]


def test_selectors_keep_names_in_a_pipeline():
    frame = generated_frame(n_columns=40, n_rows=90)
    X, y = frame.drop(columns="label"), frame["label"]
    steps = ScatterSearchSelector(max_features=6, random_state=0), ExhaustiveSelector(GaussianNB())
    pipeline = make_pipeline(*steps, GaussianNB()).set_output(transform="pandas").fit(X, y)
    kept = list(pipeline[:-1].transform(X))
    assert 0 < len(kept) <= 6 and kept == list(pipeline[-1].feature_names_in_)
    with pytest.raises(FslDuckError, match="ScatterSearchSelector"):
        ExhaustiveSelector(GaussianNB()).fit(X, y)


@pytest.mark.parametrize(
    "selector",
    [
        ExhaustiveSelector(LinearRegression()),
        ScatterSearchSelector(LinearRegression(), method="sfs-forward"),
    ],
)
def test_selectors_find_planted_features_of_a_regression(selector):
    X = np.random.default_rng(0).normal(size=(50, 4))
    assert selector.fit(X, 3 * X[:, 1] - X[:, 3]).get_support(indices=True).tolist() == [1, 3]
