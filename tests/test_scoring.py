"""Stored fitness against `cross_val_score`, for every kind of request."""

import numpy as np
import pandas as pd
import pytest
from generated import TRAITS, generated_frame, generated_table
from sklearn.compose import make_column_transformer
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.metrics import fbeta_score, make_scorer
from sklearn.model_selection import (
    GroupKFold,
    KFold,
    ShuffleSplit,
    StratifiedGroupKFold,
    StratifiedKFold,
    cross_val_score,
)
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder, StandardScaler
from sklearn.tree import DecisionTreeClassifier
from threadpoolctl import threadpool_limits

from fsl_duck import FslDuckError
from fsl_duck.scoring.identity import identify
from fsl_duck.scoring.models import make_estimator
from fsl_duck.scoring.protocol import Protocol
from fsl_duck.scoring.scorer import Scorer
from fsl_duck.subsets.masks import mask_of

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning", "ignore::RuntimeWarning")
FIVE = StratifiedKFold(5)


@pytest.fixture(autouse=True)
def _one_thread():
    with threadpool_limits(1):
        yield


def assert_stored(warehouse, frame, estimator_for, cv=FIVE, **options):
    """Compare every stored subset with scikit-learn on the columns that it names."""
    subsets = warehouse.sql("select features, fitness from subsets")
    assert len(subsets) >= 3
    for names, fitness in subsets.itertuples(index=False):
        columns = [name for name in frame if name in list(names)]
        scores = cross_val_score(
            estimator_for(columns), frame[columns], frame["label"], cv=cv, **options
        )
        assert fitness == pytest.approx(scores.mean(), abs=1e-9, rel=1e-9), columns


def preparing(frame, columns, scale=False):
    """The documented preparation, built from scikit-learn's own parts."""
    steps = []
    for name in columns:
        if isinstance(frame[name].dtype, pd.CategoricalDtype):
            levels = [sorted(frame[name].dropna().unique())]
            step = make_pipeline(
                SimpleImputer(strategy="most_frequent"),
                OneHotEncoder(categories=levels, sparse_output=False),
            )
        else:
            step = make_pipeline(
                SimpleImputer(strategy="median"), StandardScaler() if scale else "passthrough"
            )
        steps.append((step, [name]))
    return make_column_transformer(*steps)


@pytest.mark.parametrize("trait", TRAITS)
def test_engines_and_the_scikit_learn_path_agree(trait):
    table = generated_table(trait)
    masks = np.array([2, 13, 33, 63])
    for model in ("nb", "knn", "dt", "svc", "lr"):
        fast, plain = (
            Scorer(table, Protocol(model, runs=2, engine=e)) for e in ("auto", "sklearn")
        )
        assert fast.slow_reason is None
        assert fast.fitness(masks).tolist() == plain.fitness(masks).tolist(), model


@pytest.mark.slow
@pytest.mark.parametrize("scale", [False, True])
def test_nominal_features_and_missing_cells_are_prepared_in_each_fold(warehouse, scale):
    frame = generated_frame("everything", n_columns=5)[["f0", "f2", "f4", "label"]]
    warehouse.enumerate(frame, "svc", scale=scale)
    svc = make_estimator("svc", {}, False)
    assert_stored(
        warehouse, frame, lambda columns: make_pipeline(preparing(frame, columns, scale), svc)
    )


@pytest.mark.parametrize("model", ["dt", "rf"])
def test_randomized_models_average_their_seeds(model):
    table, params = generated_table("ties"), {"n_estimators": 5} if model == "rf" else {}
    runs = [make_estimator(model, {"random_state": seed, **params}, False) for seed in range(10)]
    expected = np.mean(
        [cross_val_score(run, table.values[:, :3], table.y, cv=FIVE) for run in runs]
    )
    assert Scorer(table, Protocol(model, params)).fitness(np.array([7])) == pytest.approx(
        expected, abs=1e-9
    )


@pytest.mark.parametrize(
    "scoring",
    [
        "balanced_accuracy",
        "f1_macro",
        "f1_weighted",
        "precision_macro",
        "recall_weighted",
        "jaccard_macro",
    ],
)
def test_engines_serve_scorers_that_need_only_counts(scoring):
    table = generated_table("rare class")
    scorer = Scorer(table, Protocol("knn", scoring=scoring))
    expected = cross_val_score(
        KNeighborsClassifier(), table.values[:, :2], table.y, cv=FIVE, scoring=scoring
    )
    assert scorer.slow_reason is None
    assert scorer.fitness(np.array([3])) == pytest.approx(expected.mean(), abs=1e-9)


@pytest.mark.slow
@pytest.mark.parametrize(
    "scoring", ["f1", "precision", "roc_auc", "neg_log_loss", "average_precision"]
)
def test_binary_scorers_see_the_users_labels(warehouse, scoring):
    frame = generated_frame(n_columns=2, n_classes=2)
    frame["label"] = frame["label"].map({"c00": 1, "c01": 2})
    warehouse.enumerate(frame, "nb", scoring=scoring)
    assert_stored(warehouse, frame, lambda _: GaussianNB(), scoring=scoring)


def test_own_scorers_and_class_weights_may_name_labels(warehouse):
    frame = generated_frame(n_columns=2, n_classes=2)
    model = LogisticRegression(class_weight={"c00": 5, "c01": 1})
    scoring = make_scorer(fbeta_score, beta=2, pos_label="c00")
    warehouse.enumerate(frame, model, scoring=scoring)
    assert_stored(warehouse, frame, lambda _: model, scoring=scoring)


def test_a_grouped_run_keeps_subjects_on_one_side(warehouse):
    frame = generated_frame(n_columns=3)
    frame["subject"] = [f"s{number}" for number in np.random.default_rng(0).integers(0, 14, 60)]
    warehouse.enumerate(frame, "knn", target="label", groups="subject")
    cv = StratifiedGroupKFold(5)
    assert_stored(warehouse, frame, lambda _: KNeighborsClassifier(), cv, groups=frame["subject"])


@pytest.mark.slow
@pytest.mark.parametrize("grouped", [False, True])
def test_regression_with_a_small_target_invents_no_plateau(warehouse, grouped):
    frame = generated_frame(n_columns=3)
    frame["label"] = 1e-6 * (frame["f0"] + np.random.default_rng(0).normal(size=60))
    groups = np.arange(60) % 7 if grouped else None
    data = frame.assign(subject=groups) if grouped else frame
    scoring = "neg_mean_squared_error"
    options = {"target": "label", "task": "regression", "groups": "subject" if grouped else None}
    assert warehouse.run(data, "lr", scoring=scoring, **options)["neutrality"].item() == 0
    cv = GroupKFold(5) if grouped else KFold(5)
    expected = cross_val_score(
        LinearRegression(), frame[["f0"]], frame["label"], cv=cv, groups=groups, scoring=scoring
    )
    stored = warehouse.sql("select fitness from subsets where mask = 1")["fitness"].item()
    assert stored == pytest.approx(expected.mean(), rel=1e-8, abs=0)


def test_any_estimator_and_splitter(warehouse):
    frame, cv = generated_frame(n_columns=3), ShuffleSplit(3, test_size=0.3, random_state=0)
    warehouse.run(frame, LinearDiscriminantAnalysis(), folds=cv)
    assert_stored(warehouse, frame, lambda _: LinearDiscriminantAnalysis(), cv)


def test_a_pipeline_that_imputes_sees_the_missing_cells(warehouse):
    frame = generated_frame("missing", n_columns=3)
    pipeline = make_pipeline(SimpleImputer(strategy="constant", fill_value=-9), GaussianNB())
    warehouse.enumerate(frame, pipeline)
    assert_stored(warehouse, frame, lambda _: pipeline)


@pytest.mark.slow
@pytest.mark.parametrize("numbers", [["f1", "f2"], [1, 2], slice(1, 3)])
def test_a_pipeline_may_pick_columns(warehouse, numbers):
    frame = generated_frame("nominal", n_columns=4).drop(columns="f3")

    def pipeline(numeric, nominal):
        encoder = OneHotEncoder(handle_unknown="ignore", sparse_output=False)
        columns = make_column_transformer((StandardScaler(), numeric), (encoder, nominal))
        return make_pipeline(columns, DecisionTreeClassifier(random_state=3))

    warehouse.enumerate(frame, pipeline(numbers, ["f0"]))
    assert_stored(
        warehouse,
        frame,
        lambda names: pipeline([n for n in names if n != "f0"], [n for n in names if n == "f0"]),
    )


def test_kept_features_and_bundles(warehouse):
    frame = generated_frame(n_columns=4)
    warehouse.run(frame, "nb", keep=["f1"], bundles={"pair": ["f0", "f3"]})
    subsets = warehouse.sql("select mask, features, fitness from subsets order by mask")
    assert [list(names) for names in subsets["features"]] == [
        ["f1"],
        ["f1", "pair"],
        ["f1", "f2"],
        ["f1", "pair", "f2"],
    ]
    for mask, columns in {0: ["f1"], 1: ["f0", "f1", "f3"]}.items():
        expected = cross_val_score(GaussianNB(), frame[columns], frame["label"], cv=FIVE).mean()
        assert subsets["fitness"][mask] == pytest.approx(expected, abs=1e-9)


def test_subsets_wider_than_a_mask():
    table = generated_table("plain", n_columns=150)
    rng = np.random.default_rng(0)
    subsets = [[3, added] for added in range(4, 150)] + [sorted(rng.choice(150, 90, replace=False))]
    found = Scorer(table, Protocol("nb")).fitness(list(map(mask_of, subsets)))
    for place in (0, 70, 145, 146):
        scores = cross_val_score(GaussianNB(), table.values[:, subsets[place]], table.y, cv=FIVE)
        assert found[place] == pytest.approx(scores.mean(), abs=1e-9)


def test_every_part_of_a_request_is_part_of_its_identity():
    def shifted(amount):
        return make_pipeline(FunctionTransformer(lambda x: x + amount), GaussianNB())

    table = generated_table("plain")
    variants = [
        {},
        {"model": "nb"},
        {"params": {"n_neighbors": 3}},
        {"folds": 4},
        {"seed": 0},
        {"scale": True},
        {"scoring": "f1_macro"},
        {"scoring": make_scorer(fbeta_score, beta=2, average="macro")},
        {"scoring": make_scorer(fbeta_score, beta=3, average="macro")},
        {"keep": ["f0"]},
        {"keep": ["f1"]},
        {"bundles": {"b": ["f0", "f1"]}},
        {"bundles": {"b": ["f0", "f2"]}},
        {"model": "dt"},
        {"model": "dt", "runs": 2},
        {"model": shifted(1)},
        {"model": shifted(2)},
    ]
    digests = [identify(Scorer(table, Protocol(**variant))).digest for variant in variants]
    assert len(set(digests)) == len(variants)
    for same in ({"engine": "sklearn"}, {"params": {"n_neighbors": 5}}, {"folds": FIVE}):
        assert identify(Scorer(table, Protocol(**same))).digest == digests[0]
    assert identify(Scorer(table, Protocol(shifted(2)))).digest == digests[-1]


def test_a_score_that_is_not_a_number_is_an_error():
    scorer = Scorer(generated_table("plain"), Protocol("nb", scoring=lambda *_: np.nan))
    with pytest.raises(FslDuckError, match=r"subset \['f0', 'f2'\] \(mask 5\): the score is nan"):
        scorer.fitness(np.array([5]))
