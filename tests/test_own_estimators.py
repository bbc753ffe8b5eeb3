"""A user's own estimator gets the number that `cross_val_score` gives on the user's frame."""

import pickle
import threading
import warnings
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
import sklearn
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.ensemble import (
    AdaBoostClassifier,
    BaggingClassifier,
    HistGradientBoostingClassifier,
    StackingClassifier,
    VotingClassifier,
)
from sklearn.exceptions import ConvergenceWarning
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import get_scorer
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import (
    FunctionTransformer,
    MaxAbsScaler,
    MinMaxScaler,
    OneHotEncoder,
    OrdinalEncoder,
    RobustScaler,
    StandardScaler,
)
from sklearn.tree import DecisionTreeClassifier
from threadpoolctl import threadpool_limits

from fsl_duck import FslDuckError
from fsl_duck.data.table import Table
from fsl_duck.scoring.fitting import Fitter
from fsl_duck.scoring.labels import as_text
from fsl_duck.scoring.protocol import Protocol
from fsl_duck.scoring.refit import fitted_pipeline
from fsl_duck.scoring.scorer import Scorer
from fsl_duck.subsets import subsets_of
from fsl_duck.subsets.masks import mask_of

pytestmark = pytest.mark.filterwarnings("ignore")
LOSS = "neg_log_loss"


@pytest.fixture(autouse=True)
def _one_thread():
    with threadpool_limits(1):
        yield


def clinic(n_rows=90, seed=0):
    """The ward tells the class, and so does whether the dose is missing."""
    rng = np.random.default_rng(seed)
    ward = rng.permutation(np.arange(n_rows) % 6)
    ill = (ward % 2 == 1) ^ (rng.random(n_rows) < 0.15)
    frame = pd.DataFrame(
        {
            "age": rng.integers(20, 30, n_rows) + 3 * ill,
            "ward": pd.Categorical.from_codes(ward, list("fbdaec"), ordered=True),
            "dose": np.where(ill & (rng.random(n_rows) < 0.7), np.nan, rng.random(n_rows).round(1)),
            "smokes": rng.random(n_rows) < 0.3 + 0.3 * ill,
        }
    )
    return frame, pd.Series(np.where(ill, "ill", "well"))


def table_of(frame, y, **more):
    """Code a frame as the reader does."""
    values, levels = np.empty(frame.shape), []
    for place, (_, column) in enumerate(frame.items()):
        if column.dtype.kind in "iuf":
            values[:, place], found = column, None
        else:
            codes, found = pd.factorize(column.astype(object).map(as_text, "ignore"), sort=True)
            values[:, place] = np.where(codes < 0, np.nan, codes)
        levels.append(None if found is None else tuple(found))
    codes, classes = pd.factorize(y, sort=True)
    return Table(tuple(frame), values, tuple(levels), "y", codes, tuple(map(str, classes)), **more)


def scorer_of(model, frame, y, **options):
    protocol = Protocol(model, **{"folds": 3, "dtypes": dict(frame.dtypes), **options})
    return Scorer(table_of(frame, y), protocol)


def assert_as_sklearn(model, frame, y, subsets, scoring=LOSS, reference=None):
    scorer = scorer_of(model, frame, y, scoring=scoring)
    for names in subsets:
        expected = cross_val_score(
            reference or model, frame[names], y, cv=3, scoring=scoring, error_score="raise"
        )
        found = scorer.fitness([mask_of(map(frame.columns.get_loc, names))])
        assert found == pytest.approx(expected.mean(), abs=2e-9 * scorer.unit), names
    return scorer


def tree():
    return DecisionTreeClassifier(max_depth=2, random_state=0)


def fill_gaps(frame):
    return frame.fillna(-1)


def ward_codes(frame):
    return frame.apply(lambda c: c.cat.codes if c.dtype == "category" else c * 1.0).fillna(-1)


def by_type():
    levels = make_column_selector(dtype_include="category")
    numbers = make_column_selector(dtype_include="float")
    return make_column_transformer(
        (OneHotEncoder(), levels), (SimpleImputer(add_indicator=True), numbers)
    )


def lightgbm():
    kind = pytest.importorskip("lightgbm").LGBMClassifier
    return kind(n_estimators=3, min_child_samples=3, n_jobs=1, random_state=0)


def count_encoder(**options):
    kind = pytest.importorskip("category_encoders").CountEncoder
    return make_pipeline(kind(**options), tree())


def mean_encoder(**options):
    kind = pytest.importorskip("feature_engine.encoding").MeanEncoder
    return make_pipeline(kind(**options), tree())


def resampler():
    pipeline = pytest.importorskip("imblearn.pipeline")
    sampler = pytest.importorskip("imblearn.over_sampling").RandomOverSampler(random_state=0)
    return pipeline.make_pipeline(sampler, tree())


NUMBERS = [["dose"], ["age", "dose", "smokes"]]
EVERYTHING = [["ward"], ["age", "ward", "dose", "smokes"]]
CAST = {
    "boosting": (
        lambda: HistGradientBoostingClassifier(max_iter=3, min_samples_leaf=3),
        EVERYTHING,
    ),
    "search": (lambda: GridSearchCV(tree(), {"max_depth": [1, 2]}, cv=2), NUMBERS[:1]),
    "bagging": (lambda: BaggingClassifier(tree(), 2, random_state=0), NUMBERS),
    "calibrator": (lambda: CalibratedClassifierCV(tree(), cv=2), NUMBERS[:1]),
    "vote": (lambda: VotingClassifier([("tree", tree())], voting="soft"), NUMBERS),
    "stack": (lambda: StackingClassifier([("tree", tree())], cv=2), NUMBERS[:1]),
    "own filling": (lambda: make_pipeline(FunctionTransformer(fill_gaps), GaussianNB()), NUMBERS),
    "own order": (lambda: make_pipeline(FunctionTransformer(ward_codes), tree()), EVERYTHING),
    "ordinal": (
        lambda: make_pipeline(
            OrdinalEncoder(handle_unknown="use_encoded_value", unknown_value=-1), tree()
        ),
        EVERYTHING,
    ),
    "by type": (lambda: make_pipeline(by_type(), LogisticRegression()), EVERYTHING),
    "lightgbm": (lightgbm, EVERYTHING),
    "category_encoders": (count_encoder, EVERYTHING),
    "feature-engine": (mean_encoder, EVERYTHING),
    "imbalanced-learn": (resampler, NUMBERS),
}


@pytest.mark.parametrize("name", CAST)
def test_the_cast_scores_as_on_the_users_frame(name):
    make, subsets = CAST[name]
    frame, y = clinic()
    # The mean of a target needs numbers.
    assert_as_sklearn(make(), frame, (y == "ill") * 1 if name == "feature-engine" else y, subsets)


@pytest.mark.parametrize("model", [GaussianNB(), HistGradientBoostingClassifier(max_iter=3)])
def test_booleans_and_categories_of_numbers_stay_as_they_are(model):
    frame, y = clinic()
    frame["age"] = frame["age"].clip(23, 28).astype("category")
    scorer = assert_as_sklearn(model, frame, y, [["age", "smokes"]], "balanced_accuracy")
    assert (scorer.slow_reason is None) == isinstance(model, GaussianNB)


def test_xgboost_gets_its_categories_and_takes_text_labels():
    model = pytest.importorskip("xgboost").XGBClassifier(n_estimators=3, enable_categorical=True)
    frame, y = clinic()
    as_numbers = assert_as_sklearn(model, frame, (y == "well") * 1, EVERYTHING)
    assert scorer_of(model, frame, y, scoring=LOSS).fitness([15]) == as_numbers.fitness([15])


def test_lightgbm_writes_nothing(capfd):
    scorer_of(lightgbm(), *clinic()).fitness([15])
    assert capfd.readouterr() == ("", "")


@pytest.mark.parametrize(
    "make",
    [lambda: count_encoder(cols=["ward"]), lambda: mean_encoder(variables=["ward"]), mean_encoder],
)
def test_an_encoder_is_skipped_where_its_columns_are_absent(make):
    assert_as_sklearn(make(), *clinic(), [["age", "dose"]], reference=tree())


def test_an_encoder_is_kept_for_levels_that_an_earlier_step_makes():
    bins = pytest.importorskip("feature_engine.discretisation").EqualWidthDiscretiser
    model = make_pipeline(bins(bins=3, return_object=True), mean_encoder()[0], GaussianNB())
    frame, y = clinic()
    assert_as_sklearn(model, frame[["age"]], (y == "ill") * 1, [["age"]])


def test_positions_in_an_array_keep_their_meaning_in_a_subset():
    frame, y = tied_frame()
    model = make_pipeline(make_column_transformer(("passthrough", [2])), GaussianNB())
    found = Scorer(table_of(frame, y), Protocol(model, arrays=True)).fitness([6])
    assert found == pytest.approx(cross_val_score(GaussianNB(), frame[["x2"]], y).mean())


def test_only_the_columns_that_a_pipeline_leaves_out_are_prepared():
    frame, y = clinic()
    frame["pulse"] = frame["dose"][::-1].to_numpy()
    imputer = SimpleImputer(strategy="constant", fill_value=-5)
    columns = make_column_transformer((imputer, ["dose"]), remainder="passthrough")
    scorer = assert_as_sklearn(make_pipeline(columns, GaussianNB()), frame, y, [["age", "dose"]])
    assert scorer.learner.preparation.filled == {"pulse"}
    assert scorer.learner.preparation.one_hot == {"ward"}


def test_a_model_that_takes_neither_gaps_nor_levels_scores_as_the_built_in_one():
    frame, y = clinic()
    frame["ward"] = frame["ward"].cat.rename_categories(list("123456")).mask(frame["age"] == 25)
    table = table_of(frame, y)
    own, ours = (Scorer(table, Protocol(m, engine="sklearn")) for m in (GaussianNB(), "nb"))
    assert own.fitness([2, 15]).tolist() == ours.fitness([2, 15]).tolist()


class Threshold(ClassifierMixin, BaseEstimator):
    """Takes only arrays, and names a class."""

    def fit(self, X, y):
        self.classes_, self.cut_ = np.unique(y), np.median(X[:, 0])
        return self

    def predict(self, X):
        return np.where(X[:, 0] > self.cut_, "ill", "well")


def test_a_model_for_arrays_gets_them_and_the_users_labels():
    frame, y = clinic()
    expected = cross_val_score(Threshold(), frame[["age"]].to_numpy(), y, cv=3).mean()
    assert scorer_of(Threshold(), frame, y).fitness([1]) == pytest.approx(expected, abs=1e-9)


def test_a_model_that_cannot_be_fitted_is_a_clear_error():
    with pytest.raises(FslDuckError, match=r"Pipeline could not be fitted.*KeyError"):
        scorer_of(make_pipeline(FunctionTransformer(lambda x: x["absent"]), tree()), *clinic())


def test_single_precision_is_kept_and_says_why_it_is_slow():
    frame, y = clinic()
    frame = frame[["age", "dose"]].fillna(0.3).astype("float32")
    scorer = assert_as_sklearn(GaussianNB(), frame, y, [["age", "dose"]])
    assert "float32" in scorer.slow_reason


def tied_frame(n_columns=3):
    rng = np.random.default_rng(1)
    y = pd.Series(np.arange(150) % 3)
    columns = {f"x{i}": (rng.normal(size=150) / 3 + y / 4 + 3).round(1) for i in range(n_columns)}
    return pd.DataFrame(columns), y


@pytest.mark.parametrize("step", [StandardScaler, MinMaxScaler, MaxAbsScaler, RobustScaler])
def test_scalers_and_imputers_run_on_the_engine(step):
    frame, y = tied_frame()
    frame.iloc[::7, 1] = np.nan
    model = make_pipeline(SimpleImputer(), step(), KNeighborsClassifier())
    subsets = [["x0"], ["x1"], ["x0", "x2"], ["x0", "x1", "x2"]]
    assert assert_as_sklearn(model, frame, y, subsets, "accuracy").slow_reason is None


def test_a_pipeline_on_an_array_scales_as_it_does_there():
    frame, y = tied_frame()
    model = make_pipeline(StandardScaler(), KNeighborsClassifier())
    scorer = Scorer(table_of(frame, y), Protocol(model, arrays=True))
    for mask in range(1, 8):
        x = frame.to_numpy()[:, [bit for bit in range(3) if mask >> bit & 1]].copy()
        assert scorer.fitness([mask]) == pytest.approx(
            cross_val_score(model, x, y).mean(), abs=1e-9
        )


def test_knn_on_many_integer_columns_breaks_ties_as_on_the_frame():
    frame, y = tied_frame(17)
    frame = (frame > 3.3).astype(int)
    assert_as_sklearn(KNeighborsClassifier(), frame, y, [list(frame), list(frame)[:4]], "accuracy")


@pytest.mark.parametrize(
    "make",
    [
        GaussianNB,
        lambda: make_pipeline(
            StandardScaler(), AdaBoostClassifier(tree(), n_estimators=2, random_state=0)
        ),
        lambda: make_pipeline(StandardScaler(), LogisticRegression()),
    ],
)
def test_weights_count_as_repeated_rows(make):
    frame, y = tied_frame(2)
    weights, rows = np.arange(150) % 4 + 1, np.arange(150)
    sides = rows[:100], rows[100:]
    table = table_of(frame, y, weights=weights * 1.0)
    train, test = (rows.repeat(weights[rows]) for rows in sides)
    model = make().fit(frame.iloc[train], y[train])
    expected = get_scorer(LOSS)(model, frame.iloc[test], y[test])
    found = Scorer(table, Protocol(make(), folds=[sides], scoring=LOSS)).fitness([3])
    assert found == pytest.approx(expected, abs=1e-7)


@pytest.mark.parametrize("name", ["knn", "search"])
def test_weights_are_routed_as_scikit_learn_routes_them(name):
    frame, y = tied_frame(2)
    weights = np.random.default_rng(0).random(150) ** 3
    with sklearn.config_context(enable_metadata_routing=True):
        scoring = get_scorer("f1_macro").set_score_request(sample_weight=True)
        model = routed = KNeighborsClassifier()
        if name == "search":
            grid = {"max_depth": [1, 3]}
            model = GridSearchCV(tree(), grid, scoring="f1_macro", cv=2)
            inner = tree().set_fit_request(sample_weight=True)
            routed = GridSearchCV(inner, grid, scoring=scoring, cv=2)
        params = {"sample_weight": weights}
        expected = cross_val_score(routed, frame, y, cv=3, scoring=scoring, params=params)
    table = table_of(frame, y, weights=weights)
    found = Scorer(table, Protocol(model, folds=3, scoring="f1_macro")).fitness([3])
    assert found == pytest.approx(expected.mean(), abs=1e-9)


class Meeting(GaussianNB):
    """Warns on one column only, while another thread is in the middle of its own fit."""

    barrier = None

    def fit(self, X, y):
        wait = Meeting.barrier.wait if Meeting.barrier else lambda: None
        wait()
        if X.shape[1] == 1:
            warnings.warn("stopped", ConvergenceWarning, stacklevel=1)
        wait()
        return super().fit(X, y)


def test_threads_count_only_their_own_unconverged_fits(monkeypatch):
    scorers = {mask: scorer_of(Meeting(), *tied_frame()) for mask in (1, 3)}
    monkeypatch.setattr(Meeting, "barrier", threading.Barrier(2, timeout=30))
    show = warnings.showwarning
    with ThreadPoolExecutor(2) as pool:
        counts = pool.map(lambda m: scorers[m].scores(subsets_of([m], 3)).unconverged, scorers)
    assert list(counts) == [3, 0]
    assert warnings.showwarning is show


def xgboost():
    return pytest.importorskip("xgboost").XGBClassifier(n_estimators=3, enable_categorical=True)


@pytest.mark.parametrize(
    ("model", "with_dtypes"),
    [
        ("lr", True),
        ("knn", False),
        (tree, True),
        (CAST["boosting"][0], False),
        (count_encoder, False),
        (xgboost, True),
    ],
)
def test_a_refitted_pipeline_predicts_as_a_fold_does(model, with_dtypes):
    frame, y = clinic(120)
    frame["floor"] = pd.Categorical(np.arange(120) % 11).remove_categories(3)
    table = table_of(frame, y, weights=np.arange(120) % 3 + 1.0)
    protocol = Protocol(
        model if isinstance(model, str) else model(),
        scale=model == "lr",
        dtypes=dict(frame.dtypes) if with_dtypes else {},
    )
    train, test = np.arange(90), np.arange(90, 120)
    scorer = Scorer(table, protocol)
    fitted, x_test = Fitter(table, scorer.learner, (train, test), scorer.layout.bits).fit(31, 0)

    pickled = pickle.dumps(fitted_pipeline(table.take_rows(train), protocol, list(frame)))
    assert b"fsl_duck" not in pickled
    pipeline, new = pickle.loads(pickled), frame.iloc[test, ::-1].assign(note="more")
    assert pipeline.classes_.tolist() == ["ill", "well"]
    assert pipeline.predict_proba(new) == pytest.approx(fitted.predict_proba(x_test), abs=1e-7)
    odd = new[:2].assign(ward=["unseen", None], age=[np.nan, 30], floor=[2.0, 77.0])
    assert set(pipeline.predict(odd)) <= {"ill", "well"}


def test_a_refit_without_features_predicts_a_constant():
    frame, y = clinic()
    assert set(fitted_pipeline(table_of(frame, y), Protocol("nb"), []).predict(frame)) == {
        y.mode()[0]
    }
