"""How the installed libsvm was built: where its compiler fused multiplications with additions."""

from functools import cache

import numpy as np
from sklearn import config_context
from sklearn.svm import SVC

from fsl_duck.data.encoding import Fold
from fsl_duck.engines.blocks import blocks_of
from fsl_duck.engines.svc.fitter import Fitter, workspace_of
from fsl_duck.engines.svc.machine import Build

# x86-64, then aarch64 as GCC and as clang compile it, then other widths of clang's vector loop.
BUILDS = (Build(False, 1), *(Build(True, group) for group in (2**30, 8, 4, 16)))

# An uneven cost makes products round, and a high one takes the fit through shrinking.
TRIAL = SVC(C=30.3)


def trial_fold() -> Fold:
    """Return rows that leave a class with 31 support vectors, which each group cuts otherwise."""
    x, y = np.random.default_rng(0).normal(size=(84, 3)), np.arange(84) % 2
    return Fold(x, y, x[:32], y[:32], np.zeros(3, np.int64), 2)


def decisions_under(build: Build) -> np.ndarray:
    """Return our decision values for the trial."""
    fold = trial_fold()
    blocks = blocks_of(fold)
    fitter = Fitter(TRIAL, workspace_of(TRIAL, fold, blocks.widths.size, build))
    return fitter.fit_each(blocks, np.array([1]), ranks=True, exactly=True).values[0, 0]


@cache
def installed_build() -> Build | None:
    """Return the build that gives scikit-learn's decision values to the last bit, if one does."""
    fold = trial_fold()
    with config_context(skip_parameter_validation=True):
        model = SVC(C=TRIAL.C, random_state=0).fit(fold.x_train, fold.y_train)
    expected = model.decision_function(fold.x_test)
    return next((each for each in BUILDS if (decisions_under(each) == expected).all()), None)
