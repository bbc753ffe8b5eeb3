"""AIC and BIC: against R, against the plain fit, and as Akaike weights.

The figures are R 4.5's and MuMIn's for `survey()`, written as CSV: `AIC(lm(amount ~ ...))`,
`glm(..., binomial)` with `epsilon = 1e-9`, `nnet::multinom`, and `sw(dredge(..., rank = "AIC"))`.
"""

import numpy as np
import pandas as pd
import pytest
from engine_checks import engine_of, weighted
from generated import TRAITS, generated_table
from sklearn.linear_model import LinearRegression, LogisticRegression

from fsl_duck.data.encoding import ALWAYS, Fold, encode
from fsl_duck.engines.likelihoods import criterion
from fsl_duck.enumeration import results
from fsl_duck.subsets import subsets_of

FEATURES = ["a", "b", "region", "east", "other"]
# With no feature, with `a`, and with all, of which `east` repeats a level of `region`.
# Weights are `visits` plus the number in the key.
FROM_R = {
    ("amount", "aic", None): (748.494686406, 719.688532900, 715.658889019),
    ("amount", "bic", None): (753.258739675, 726.834612804, 732.333075462),
    ("amount", "aic", 0): (762.416789770, 731.770926609, 722.963462971),
    ("amount", "bic", -1): (576.795105814, 555.487973804, 556.218788983),
    ("bought", "aic", None): (112.102210194, 93.401167549, 96.079168159),
    ("bought", "bic", None): (114.484236829, 98.165220819, 110.371327967),
    ("bought", "aic", 0): (274.741843492, 224.030008035, 206.183363631),
    ("bought", "bic", -1): (166.681113148, 139.229851072, 134.267307087),
    ("grade", "bic", None): (182.904691862, 167.699652873, 188.567282166),
    ("grade", "aic", 0): (431.602418590, 375.644210357, 350.641578935),
}


def survey(n_rows=80):
    """A table that is the same whatever the version of numpy's generators."""
    row = np.arange(1, n_rows + 1)
    a, b, noise, other = ((row**2 * step % 101) / 25 - 2 for step in (3, 17, 29, 59))
    b = b + np.sin(row)
    noise, other = noise + np.cos(3 * row), other + np.sin(7 * row)
    region = np.array(["north", "south", "east"])[row * 5 % 7 % 3]
    signal = a - 0.3 * b + 0.7 * (region == "east") + 1.5 * noise
    return pd.DataFrame(
        {
            "a": a,
            "b": b,
            "region": region,
            "east": np.where(region == "east", 1.5, 0.25),
            "other": other,
            "amount": 100 + 10 * signal,
            "bought": np.where(signal > 0, "yes", "no"),
            "grade": np.array(["low", "mid", "top"])[np.digitize(signal, [-1, 1])],
            "visits": 1 + row % 4,
        }
    ).round(6)


def whole_fold(x, y, n_classes, bits=None, weights=None):
    bits = np.arange(x.shape[1]) if bits is None else np.array(bits)
    return Fold(x, y, x, y, bits, n_classes, weights, weights)


def by_engine(fold, masks, name="aic"):
    model = LogisticRegression(C=np.inf) if fold.n_classes else LinearRegression()
    subsets = subsets_of(masks, fold.column_bits.max() + 1)
    return engine_of(model, fold, name).evaluate(subsets).scores[:, 0]


def by_plain_fit(fold, masks, name="aic"):
    columns = (fold.x_train[:, fold.columns(int(mask))] for mask in masks)
    return [criterion(x, fold.y_train, fold.w_train, fold.n_classes, name)[0] for x in columns]


@pytest.mark.parametrize(("target", "name", "shift"), FROM_R)
def test_criteria_are_rs(target, name, shift):
    frame = survey()
    x = np.hstack([pd.get_dummies(frame[[each]]).to_numpy(float) for each in FEATURES])
    labels, classes = pd.factorize(frame[target])
    y, n_classes = (frame[target].to_numpy(), 0) if target == "amount" else (labels, classes.size)
    weights = None if shift is None else frame["visits"].to_numpy(float) + shift
    fold = whole_fold(x, y, n_classes, [0, 1, 2, 2, 2, 3, 4], weights)
    expected = -np.array(FROM_R[target, name, shift])
    assert by_plain_fit(fold, [0, 1, 31], name) == pytest.approx(expected, abs=1e-8)
    assert by_engine(fold, [1, 31], name) == pytest.approx(expected[1:], abs=1e-8)


@pytest.mark.parametrize("n_classes", [0, 2, 3])
@pytest.mark.parametrize("trait", TRAITS)
def test_engines_equal_the_plain_fit(trait, n_classes):
    table, rows = generated_table(trait, n_classes=n_classes or 7), np.arange(60)
    fold, masks = encode(table, rows, rows), np.arange(1, 64)
    if not n_classes:
        fold = fold._replace(n_classes=0, y_train=table.y * 0.7, y_test=table.y * 0.7)
    if trait in ("ties", "nominal"):
        weights = weighted(fold).w_train
        fold = fold._replace(w_train=weights, w_test=weights)
    found = by_engine(fold, masks)
    proven = np.flatnonzero(~np.isnan(found))
    assert proven.size > 50
    assert found[proven[::13]] == pytest.approx(by_plain_fit(fold, masks[proven[::13]]), rel=1e-9)


def test_separated_classes_reach_the_bound_of_their_likelihood():
    y = np.array([0, 0, 0, 1, 0, 1, 1, 1])
    wholly, partly = y + np.arange(8) / 10, [0, 0, 0, 1, 1, 2, 2, 2]
    fold = whole_fold(np.column_stack([wholly, partly]), y, 2)
    # Partly separated, only the two rows that tie are in doubt, each a toss of a coin.
    expected = [-4, -4 - 4 * np.log(2), -6]
    assert by_plain_fit(fold, [1, 2, 3]) == pytest.approx(expected, rel=1e-10)
    assert by_engine(fold, [1, 2, 3]) == pytest.approx(expected, rel=1e-10)


def test_a_logistic_score_does_not_depend_on_the_other_subsets():
    table, rows = generated_table("nominal", n_classes=2), np.arange(60)
    fold = encode(table, rows, rows, bits=np.array([0, 1, 2, ALWAYS, 3, 4]))
    masks = np.arange(32)
    alone = [by_engine(fold, [mask])[0] for mask in masks]
    assert by_engine(fold, masks).tolist() == alone
    assert alone[0] == pytest.approx(by_plain_fit(fold, [0])[0], rel=1e-9)


def feature_weights(warehouse):
    found = warehouse.sql("select feature, weight from feature_weights order by feature")
    return dict(found.itertuples(index=False))


@pytest.mark.parametrize(
    ("target", "options", "expected"),
    [
        ("amount", {"scoring": "aic"}, (0.9999993773, 0.8372695147, 0.4810929154, 0.5177355170)),
        ("bought", {"scoring": "bic"}, (0.9996680760, 0.1682705179, 0.1045723064, 0.0902337453)),
        (
            "amount",
            {"scoring": "aic", "max_features": 2},
            (0.9999984880, 0.6570887808, 0.1790097856, 0.0879292891),
        ),
        # Without `a`, the intercept alone has much of the weight.
        ("amount", {"scoring": "bic", "drop": "a"}, (0.5973078237, 0.2465814279, 0.1868160243)),
    ],
)
def test_feature_weights_are_mumins(warehouse, target, options, expected):
    frame, task = survey()[["a", "b", "region", "other", target]], {"amount": "regression"}
    warehouse.enumerate(frame, "lr", name="survey", task=task.get(target), jobs=1, **options)
    assert list(feature_weights(warehouse).values()) == pytest.approx(expected, abs=1e-6)
    models = warehouse.sql("select * from akaike_weights")
    assert models["weight"].sum() == pytest.approx(1)
    assert (models["size"] == 0).sum() == 1
    assert models["delta"].min() == models["max_missing_weight"].max() == 0


def test_a_kept_feature_has_all_the_weight(warehouse):
    frame = survey()[["a", "b", "other", "amount"]]
    warehouse.enumerate(
        frame, "lr", name="s", task="regression", scoring="aic", keep="other", jobs=1
    )
    assert feature_weights(warehouse)["other"] == pytest.approx(1)
    assert len(warehouse.sql("select * from akaike_weights")) == 4


def test_the_weight_of_subsets_that_are_not_stored_is_bounded(warehouse, monkeypatch):
    values = np.random.default_rng(0).normal(size=(50, 11))
    frame = pd.DataFrame(values).add_prefix("x")
    options = {"task": "regression", "scoring": "aic", "jobs": 1}
    warehouse.enumerate(frame, "lr", name="all", max_features=4, **options)
    monkeypatch.setattr(results, "MAX_STORED", 10)
    monkeypatch.setattr(results, "MAX_WITH_FOLD_SCORES", 10)
    monkeypatch.setattr(results, "BEST_PER_SIZE", 20)
    warehouse.enumerate(frame, "lr", name="best", max_features=4, **options)
    query = "select mask, weight, max_missing_weight from akaike_weights where dataset = "
    every, best = (warehouse.sql(f"{query}'{name}'") for name in ("all", "best"))
    missing = every["weight"][~every["mask"].isin(best["mask"])].sum()
    assert 0.1 < missing <= best["max_missing_weight"].max() < 1.1 * missing
