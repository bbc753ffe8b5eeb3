import numpy as np
import pytest
import sklearn
from generated import generated_frame
from scipy.sparse import csr_array, issparse
from sklearn.exceptions import UnsetMetadataPassedError
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import GroupKFold, cross_val_score
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import parametrize_with_checks

from fsl_duck import ExhaustiveSelector, FslDuckError, ScatterSearchSelector


# Two of the checks have 30 features.
@pytest.mark.slow
@parametrize_with_checks(
    [ExhaustiveSelector(GaussianNB(), max_features=2), ScatterSearchSelector(random_state=0)]
)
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


def signal_frame(n_columns=5):
    frame = generated_frame(n_columns=n_columns, n_classes=2)
    return frame.drop(columns="label"), frame["label"]


@pytest.mark.parametrize("n_columns", [5, 66])
def test_sizes_are_bounded_and_the_best_subsets_come_as_a_frame(n_columns):
    X, y = signal_frame(n_columns)
    selector = ExhaustiveSelector(GaussianNB(), min_features=2, max_features=2, n_jobs=-2).fit(X, y)
    best = selector.best_subsets_
    assert set(best["size"]) == {2} and len(best) == min(1000, n_columns * (n_columns - 1) // 2)
    assert best["features"][0] == list(selector.get_feature_names_out())
    for _, row in best.iloc[[0, -1]].iterrows():
        expected = cross_val_score(GaussianNB(), X[row["features"]], y)
        assert row["fold_scores"] == pytest.approx(expected, abs=1e-9)
    if n_columns == 5:
        assert np.isnan(selector.scores_[1]) and np.nanmax(selector.scores_) == best["score"][0]


def test_sparse_and_polars_input_give_the_same_choice():
    polars = pytest.importorskip("polars")
    X, y = signal_frame()
    expected = ExhaustiveSelector(GaussianNB()).fit(X, y).scores_
    selector = ExhaustiveSelector(GaussianNB()).fit(csr_array(X.values), y)
    np.testing.assert_array_equal(selector.scores_, expected)
    assert issparse(selector.transform(csr_array(X.values)))

    with_text = X.assign(f4=np.where(X["f4"] > 0, "high", "low"))
    expected = ExhaustiveSelector(GaussianNB()).fit(with_text, y)
    other = polars.DataFrame({name: column.tolist() for name, column in with_text.items()})
    selector = ExhaustiveSelector(GaussianNB()).set_output(transform="polars")
    assert selector.fit_transform(other, y).columns == list(expected.get_feature_names_out())
    np.testing.assert_array_equal(selector.scores_, expected.scores_)


def test_groups_and_weights_are_routed_as_in_cross_val_score():
    X, y = signal_frame(3)
    metadata = {"groups": np.arange(60) // 4, "sample_weight": 1 + np.arange(60) % 5}
    with sklearn.config_context(enable_metadata_routing=True):
        model = GaussianNB().set_fit_request(sample_weight=True)
        model.set_score_request(sample_weight=True)
        expected = cross_val_score(model, X, y, cv=GroupKFold(3), params=metadata).mean()
        selector = ExhaustiveSelector(model, cv=GroupKFold(3))
        make_pipeline(selector, model).fit(X, y, **metadata)
        assert selector.scores_[7] == pytest.approx(expected, abs=1e-9)
        scatter = ScatterSearchSelector(GaussianNB(), cv=GroupKFold(3))
        make_pipeline(scatter, GaussianNB()).fit(X, y, groups=metadata["groups"])
        assert scatter.support_.any()
        # From scikit-learn 1.10 a model asks for weights unless it is told otherwise.
        undecided = GaussianNB().set_fit_request(sample_weight=None)
        with pytest.raises(UnsetMetadataPassedError):
            ExhaustiveSelector(undecided).fit(X, y, sample_weight=metadata["sample_weight"])
    plain = ExhaustiveSelector(GaussianNB(), cv=GroupKFold(3)).fit(X, y, **metadata)
    assert plain.scores_[7] == pytest.approx(expected, abs=1e-9)
