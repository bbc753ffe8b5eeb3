"""An equal digest means that stored results may be reused; a stored protocol gives nothing away."""

import json
import os
import subprocess
import sys
from dataclasses import replace
from pathlib import Path
from types import ModuleType

import numpy as np
import pytest
from format1_requests import request
from generated import generated_table
from sklearn.base import clone
from sklearn.frozen import FrozenEstimator
from sklearn.metrics import fbeta_score, make_scorer
from sklearn.model_selection import PredefinedSplit
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler

from fsl_duck.scoring.fingerprint import fingerprint
from fsl_duck.scoring.identity import format1_digest, identify
from fsl_duck.scoring.protocol import Protocol
from fsl_duck.scoring.record import stored_protocol
from fsl_duck.scoring.scorer import Scorer

TABLE = generated_table("plain", n_classes=2)
SOURCE = '''
import functools
import numpy as np
import pandas as pd
from sklearn.naive_bayes import GaussianNB

COSTS = np.zeros(2000)
PRICES = pd.DataFrame({"a": [1.5], "b": pd.Categorical(["x"])})
WORDS = {"alpha", "beta", "gamma"}
UNUSED = floor = 1
calls = []

@functools.cache
def helper(n, *, power=1):
    return n if n < 2 else helper(n - 1)

class Settings:
    floor = 0.25

class Base(GaussianNB):
    @property
    def extra(self):
        return 7

class Model(Base):
    """A model."""
    limit = 3
    n_fits = 0

    @staticmethod
    def clean(X):
        return X * 1.0

    def fit(self, X, y):
        # Neither count changes a score.
        calls.append(X.shape)
        Model.n_fits += 1
        if X.shape[1] > 50:
            print([COSTS, PRICES, WORDS, helper(3), Settings.floor, tools.shift, "wide"])
        return super().fit(self.clean(X), y)
'''


def digest(model, table=TABLE, **options):
    return identify(Scorer(table, Protocol(model, **options))).digest


def model_from(source, shift=0):
    tools = ModuleType("tools")
    tools.shift, tools.other = shift, object()
    namespace = {"__name__": "notebook", "tools": tools}
    exec(source, namespace)
    return namespace["Model"]()


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ('"wide"', '"broad"'),
        ("> 50", "> 51"),
        ("np.zeros(2000)", "np.eye(2000)[1000]"),
        ("[1.5]", "[2.5]"),
        ('["x"]', '["y"]'),
        ('"gamma"', '"delta"'),
        ("power=1", "power=2"),
        ("n - 1", "n - 2"),
        ("0.25", "0.5"),
        ("return 7", "return 8"),
        ("limit = 3", "limit = 4"),
        ("X * 1.0", "X / 1.0"),
    ],
)
def test_an_edit_that_no_trial_fit_shows_still_changes_the_digest(old, new):
    assert digest(model_from(SOURCE)) != digest(model_from(SOURCE.replace(old, new)))


def test_what_code_takes_from_the_users_own_modules_counts():
    assert digest(model_from(SOURCE)) != digest(model_from(SOURCE, shift=1))


def test_use_and_unrelated_edits_keep_the_digest():
    model = model_from(SOURCE)
    before = digest(model)
    clone(model).fit(TABLE.values, TABLE.y)
    edited = "\n\n" + SOURCE.replace("floor = 1", "floor = 2").replace("A model.", "Another.")
    assert digest(model) == digest(model_from(edited)) == before


@pytest.mark.slow
def test_another_process_finds_the_same_digest():
    script = "from test_identity import *; print(digest(model_from(SOURCE)))"
    path = os.pathsep.join([str(Path(__file__).parent), *sys.path])
    environment = os.environ | {"PYTHONPATH": path, "PYTHONHASHSEED": "7"}
    found = subprocess.check_output([sys.executable, "-c", script], env=environment, text=True)
    assert found.strip() == digest(model_from(SOURCE))


def test_fitted_state_and_the_kinds_of_values_tell_objects_apart():
    scalers = [StandardScaler().fit([[0.0], [top]]) for top in (1.0, 2.0)]
    things = [1, 1.0, True, "1", [1], (1,), {1}, {1: 1}, {"1": 1}, np.array([1]), np.int32(1)]
    things += [scaler.transform for scaler in scalers] + list(map(FrozenEstimator, scalers))
    things += [{"a": top}.get for top in (1, 2)]
    things += [StandardScaler(), StandardScaler().set_output(transform="pandas"), np.sin, np.cos]
    assert len({fingerprint(thing, list) for thing in things}) == len(things)


def test_a_file_that_the_model_reads_counts(tmp_path):
    file = tmp_path / "cap"
    step = FunctionTransformer(lambda x: x.clip(upper=float(file.read_text())))
    digests = []
    for cap in ("0.5", "0.6", "0.5"):
        file.write_text(cap)
        digests.append(digest(make_pipeline(step, GaussianNB())))
    assert digests[0] == digests[2] != digests[1]


def test_a_frames_types_make_no_new_landscape():
    table = generated_table("ties", n_classes=2)
    table.values[:, 1] = table.values[:, 1] > 0
    table = replace(table, levels=(None, ("False", "True"), *table.levels[2:]))
    model = make_pipeline(StandardScaler(), GaussianNB())
    assert digest(model, table) == digest(model, table, dtypes={"f0": "int64", "f1": "bool"})


@pytest.mark.parametrize(
    "options",
    [
        {"model": "lr", "params": {"class_weight": {"c00": 3}}, "scoring": "f1", "positive": "c00"},
        {"model": "nb", "folds": PredefinedSplit(np.arange(60) % 3 + 7770)},
        {"model": "nb", "scoring": make_scorer(fbeta_score, beta=2, pos_label="c00")},
        {"model": "sklearn.dummy:DummyClassifier", "params": {"constant": "c00"}},
    ],
)
def test_a_stored_protocol_holds_no_label_or_fold(options):
    scorer = Scorer(TABLE, Protocol(**options))
    identity = identify(scorer)
    record = json.loads(identity.protocol) | {"code": None}
    assert not any(secret in f"{record} {identity.label}" for secret in ("c00", "7770"))
    if rebuilt := stored_protocol(identity.protocol, scorer.splits):
        assert identify(Scorer(TABLE, rebuilt)).digest == identity.digest


FORMAT_1 = json.loads((Path(__file__).parent / "formats" / "version-1-scores.json").read_text())


@pytest.mark.parametrize("stored", FORMAT_1, ids=lambda stored: stored["label"])
def test_format_1_landscapes_resume_and_never_mix_with_other_scores(stored):
    table, options = request(stored["request"])
    today, then = (Scorer(table, Protocol(**options, engine="sklearn", rules=n)) for n in (2, 1))
    assert then.fitness([2, 7]) == pytest.approx(stored["fitness"], abs=2e-9)

    def digests(scorer):
        identity = identify(scorer)
        return identity.digest, format1_digest(scorer, identity)

    assert stored["digest"] in digests(then)
    assert (stored["digest"] in digests(today)) == stored["request"].startswith("same")
    if stored["digest"] == digests(today)[0]:
        assert identify(today).label == stored["label"]
    if rebuilt := stored_protocol(stored["protocol"]):
        assert identify(Scorer(table, rebuilt)).digest == stored["digest"]
