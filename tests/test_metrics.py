"""Every metric against scikit-learn's scorer, on models that say what they are told to."""

import numpy as np
import pytest
from engine_checks import sklearn_score
from scipy.special import expit
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.metrics import get_scorer_names
from sklearn.utils.extmath import softmax

from fsl_duck.metrics import NAMES, Need, count_labels, metric_named


def names_that_need(*needs):
    return [name for name in NAMES if metric_named(name).need in needs]


class Logits(ClassifierMixin, BaseEstimator):
    """Its input is its decision values."""

    def __init__(self, classes):
        self.classes = self.classes_ = classes

    def decision_function(self, x):
        return x[:, 0] if x.shape[1] == 1 else x

    def predict_proba(self, x):
        return np.hstack([1 - expit(x), expit(x)]) if x.shape[1] == 1 else softmax(x)

    def predict(self, x):
        return self.classes[(x[:, 0] > 0).astype(int) if x.shape[1] == 1 else x.argmax(axis=1)]


class Numbers(RegressorMixin, BaseEstimator):
    def predict(self, x):
        return x


def classified(seed):
    """Return a fold and logits, by turns with ties, saturation, weights and absent classes."""
    rng = np.random.default_rng(seed)
    n_classes, n_rows = (2, 2, 3, 4)[seed % 4], rng.choice([1, 2, 3, 9, 17, 33, 40, 64])
    seen, y = np.arange(n_classes), rng.permutation(np.arange(n_rows) % n_classes)
    if seed % 7 == 5:
        y = y.clip(1)
    if seed % 7 == 6 and n_classes > 2:
        seen = seen[1:]
        y = y.clip(seed % 2)
    logits = rng.normal(size=(2, seen.size if seen.size > 2 else 1, n_rows))
    logits = np.round(logits, rng.choice([0, 9])) * rng.choice([0, 1, 1, 1, 30, 900])
    weights = rng.integers(0, 5, n_rows) / 3 if seed % 3 == 0 else None
    return seen, y, n_classes, weights, logits


def test_every_scorer_of_one_target_is_a_metric():
    left = {name for name in get_scorer_names() if not name.endswith("_samples")} - set(NAMES)
    assert left <= {"top_k_accuracy"}
    assert metric_named(len) is None


@pytest.mark.parametrize(
    "name", names_that_need(Need.COUNTS, Need.LABELS, Need.DECISIONS, Need.PROBABILITIES)
)
def test_class_scores_are_scikit_learns_or_deferred(name):
    n_proven = 0
    for seed in range(28):
        seen, y, n_classes, weights, logits = classified(seed)
        positive = int(n_classes > 2 or seed % 4 == 0 or "likelihood" in name)
        grader = metric_named(name, positive).grader(seen, y, n_classes, weights)
        found = grader.logits(logits)[0]
        expected = sklearn_score(Logits(seen), logits[0].T, y, name, weights, positive)
        if np.isnan(found):
            assert np.isnan(expected) or y.size < 9 or seed % 7 >= 5, seed
        else:
            assert found == pytest.approx(expected, abs=1e-11), seed
            n_proven += 1
    assert n_proven >= 4


@pytest.mark.parametrize("name", names_that_need(Need.PREDICTIONS))
def test_regression_scores_are_scikit_learns_or_deferred(name):
    for seed in range(12):
        rng = np.random.default_rng(seed)
        y = np.round(rng.normal(5 * (seed % 4 > 0), 1, 20), 1) * (seed != 7)
        values = y + rng.normal(size=(3, y.size)) * (seed != 5)
        weights = rng.integers(0, 5, y.size) / 3 if seed % 3 == 0 else None
        grader = metric_named(name).grader(y, y, 0, weights)
        found, expected = (
            grader.predictions(values),
            sklearn_score(Numbers(), values[0], y, name, weights),
        )
        if np.isnan(found[0]):
            assert np.isnan(expected) or seed == 7 or (weights is not None and "median" in name)
        else:
            assert found[0] == pytest.approx(expected, rel=1e-11, abs=1e-12)
        if seed == 1:
            assert np.array_equal(grader.predictions(values, 1e-13), found)
            assert np.isnan(grader.predictions(values, 1e-6)).all()


def test_counts_and_labels_give_one_score_and_a_negative_label_defers():
    y, labels = np.arange(12) % 3, np.random.default_rng(0).integers(0, 3, (4, 2, 12))
    grader = metric_named("f1_macro").grader(y, y, 3)
    assert np.array_equal(grader.counts(count_labels(labels, y, 3)), grader.labels(labels))
    labels[1, 0, 5] = -1
    assert np.argwhere(np.isnan(grader.labels(labels))).tolist() == [[1, 0]]


@pytest.mark.parametrize("name", ["accuracy", *names_that_need(Need.DECISIONS, Need.PROBABILITIES)])
def test_a_proven_score_holds_anywhere_within_the_error(name):
    proven = []
    for seed in range(60):
        seen, y, n_classes, weights, logits = classified(seed)
        grader, rng = (
            metric_named(name).grader(seen, y, n_classes, weights),
            np.random.default_rng(seed),
        )
        error = 10.0 ** rng.choice([-13, -11, -4, -2])
        logits = logits + rng.normal(size=logits.shape) * error * 4
        found = grader.logits(logits, error)
        moved = grader.logits(logits + rng.choice([-error, error], (50, *logits.shape)))
        assert (np.isnan(found) | (np.abs(moved - found) <= 1e-9)).all(), seed
        proven += [*np.isfinite(found[np.isfinite(moved[0])])]
    assert 0.2 < np.mean(proven) < 1


@pytest.mark.parametrize("name", ["roc_auc", "average_precision", "roc_auc_ovr"])
def test_equal_values_tie_only_if_they_are_twins(name):
    y, logits = np.array([0, 1, 0, 1, 0]), np.array([[[0.5, 0.5, -1, 2, 3]]])
    grader = metric_named(name).grader(y, y, 2)
    twins, strangers = np.array([[7, 7, 1, 2, 3]]), np.array([[7, 8, 1, 2, 3]])
    assert grader.logits(logits, 1e-12, twins.__getitem__) == grader.logits(logits)
    assert np.isnan(grader.logits(logits, 1e-12, strangers.__getitem__))
    assert np.isnan(grader.logits(logits, 1e-12))


def test_saturated_probabilities_tie_without_deferring():
    y, logits = np.array([0, 1, 0, 1, 0, 1]), np.array([[[50, 60, -800, -900, 0.1, 0.2]]])
    found = metric_named("roc_auc_ovr").grader(y, y, 2).logits(logits, 1e-12)
    assert found == pytest.approx(
        sklearn_score(Logits(np.arange(2)), logits[0].T, y, "roc_auc_ovr")
    )


@pytest.mark.parametrize("bad", [np.nan, np.inf])
def test_a_value_that_is_not_finite_defers_its_subset_alone(bad):
    y, values = np.arange(10) % 2, np.random.default_rng(0).random((11, 1, 10))
    values[3, 0, 4] = bad
    for name in ("roc_auc", "neg_log_loss", "neg_brier_score"):
        scores = metric_named(name).grader(y, y, 2).probabilities(values)
        assert np.flatnonzero(np.isnan(scores)).tolist() == [3]


def test_criteria_charge_for_parameters():
    y = np.zeros(50)
    aic, bic = (metric_named(name).grader(y, y, 0) for name in ("aic", "bic"))
    assert aic.likelihood(np.array([-10.0]), np.array([3])) == -26
    assert bic.likelihood(np.array([-10.0]), np.array([3])) == pytest.approx(-20 - 3 * np.log(50))
