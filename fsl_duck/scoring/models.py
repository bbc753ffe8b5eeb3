"""The built-in models, and users' own."""

import importlib
from collections.abc import Iterator, Mapping
from typing import Any

from fsl_duck.errors import FslDuckError, unknown
from fsl_duck.importing import import_named

CFS = "cfs"
# Name: its classifier and its regressor. Charts list the models in this order.
BUILT_IN = {
    "knn": ("neighbors.KNeighborsClassifier", "neighbors.KNeighborsRegressor"),
    "svc": ("svm.SVC", "svm.SVR"),
    "lr": ("linear_model.LogisticRegression", "linear_model.LinearRegression"),
    "dt": ("tree.DecisionTreeClassifier", "tree.DecisionTreeRegressor"),
    "rf": ("ensemble.RandomForestClassifier", "ensemble.RandomForestRegressor"),
    "nb": ("naive_bayes.GaussianNB", None),
    "lda": ("discriminant_analysis.LinearDiscriminantAnalysis", None),
    "ridge": ("linear_model.RidgeClassifier", "linear_model.Ridge"),
    "gb": ("ensemble.HistGradientBoostingClassifier", "ensemble.HistGradientBoostingRegressor"),
}
# What `all` stands for: the models of the landscape paper.
PAPER_MODELS = ("knn", "svc", "lr", "dt", "rf", "nb")
# The classifiers that only `paper` asks for, as its authors' tools behave.
_OF_THE_PAPERS = {
    "knn-paper": ("paper_knn", "PaperKNeighborsClassifier"),
    "nb-weka": ("weka_bayes", "WekaNaiveBayes"),
}
# Runs averaged by default; any other model has one.
DEFAULT_RUNS = {"dt": 10, "rf": 10}


def is_built_in(model: Any) -> bool:
    return isinstance(model, str) and model in (*BUILT_IN, *_OF_THE_PAPERS, CFS)


def is_cfs(model: Any) -> bool:
    return isinstance(model, str) and model == CFS


def is_built_in_kind(estimator: Any) -> bool:
    """Say whether an estimator is of a class that a built-in name stands for."""
    kind = type(estimator)
    paths = (path for kinds in BUILT_IN.values() for path in kinds if path)
    return kind.__module__.startswith("sklearn.") and any(
        path.endswith(f".{kind.__name__}") for path in paths
    )


def names_categories(estimator: Any) -> bool:
    """Say whether a boosting model is told which of its columns hold categories."""
    return str(getattr(estimator, "categorical_features", None)) not in ("None", "from_dtype")


def expand_models(models: Any, regression: bool) -> list[Any]:
    """Spell out the default (nothing given) and `all`."""
    if models is None or (isinstance(models, list | tuple) and not models):
        return ["knn", "lr" if regression else "nb", "dt"]
    everything = [name for name in PAPER_MODELS if BUILT_IN[name][regression]]
    expanded: list[Any] = []
    for model in models if isinstance(models, list | tuple) else [models]:
        expanded += everything if isinstance(model, str) and model == "all" else [model]
    return expanded


def model_name(model: Any) -> str:
    if isinstance(model, str):
        return model.rpartition(":")[2]
    final = model.steps[-1][1] if hasattr(model, "steps") else model
    return type(final).__name__ + ("-pipeline" if final is not model else "")


def make_estimator(model: Any, params: Mapping[str, Any], regression: bool) -> Any:
    """Return a new estimator for a built-in name, a `module:factory` or an estimator."""
    from sklearn.base import clone, is_classifier, is_regressor

    if isinstance(model, str):
        model = _from_factory(model) if ":" in model else _built_in(model, regression)
    if isinstance(model, type) or not hasattr(model, "fit") or not hasattr(model, "get_params"):
        raise FslDuckError(f"{model!r} is not a scikit-learn estimator. Pass one, such as SVC().")
    estimator = clone(model)
    if hasattr(model, "__sklearn_tags__") and (is_classifier if regression else is_regressor)(
        model
    ):
        found, task = ("numbers", "classification") if regression else ("classes", "regression")
        raise FslDuckError(
            f"{type(model).__name__} is for {task}, but the target was read as {found}. "
            f"Choose another model, or pass --task {task}."
        )
    for name in params:
        if name not in estimator.get_params():
            raise unknown(f"{type(estimator).__name__} parameter", name, estimator.get_params())
    return estimator.set_params(**params)


def parts(estimator: Any) -> Iterator[Any]:
    """Yield an estimator and every estimator nested in it."""
    yield estimator
    for part in estimator.get_params().values():
        if hasattr(part, "get_params") and not isinstance(part, type):
            yield part


def open_seeds(estimator: Any) -> list[str]:
    """Return the `random_state` parameters, nested ones included, that nobody has set."""
    return [
        name
        for name, value in estimator.get_params().items()
        if name.rpartition("__")[2] == "random_state" and value is None
    ]


def _built_in(name: str, regression: bool) -> Any:
    if name in _OF_THE_PAPERS:
        module, kind = _OF_THE_PAPERS[name]
        return getattr(importlib.import_module(f"{__package__}.{module}"), kind)()
    if name not in BUILT_IN:
        raise unknown("model", name, [*BUILT_IN, CFS, "package.module:factory"])
    path = BUILT_IN[name][regression]
    if path is None:
        others = ", ".join(other for other, kinds in BUILT_IN.items() if kinds[regression])
        raise FslDuckError(f"{name} has no regression form. Choose from: {others}.")
    module, _, kind = path.partition(".")
    return getattr(importlib.import_module(f"sklearn.{module}"), kind)()


def _from_factory(path: str) -> Any:
    factory = import_named(path, "model")
    try:
        return factory() if callable(factory) else factory
    except Exception as error:
        raise FslDuckError(
            f"Could not make the model {path}: {type(error).__name__}: {error}. Name an importable "
            "module and a function in it that takes no argument and returns an estimator."
        ) from error
