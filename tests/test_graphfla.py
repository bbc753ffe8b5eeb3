"""The measures that GraphFLA defines alike, on a landscape without ties."""

import numpy as np
import pandas as pd
import pytest
from generated import scores_frame

analysis = pytest.importorskip("graphfla.analysis")
landscapes = pytest.importorskip("graphfla.landscape")


@pytest.mark.filterwarnings("ignore")
def test_measures_equal_graphflas(warehouse):
    rng = np.random.default_rng(0)
    bits = np.arange(1, 512)[:, None] >> np.arange(9) & 1
    fitness = (0.5 + bits @ rng.normal(0, 0.03, 9) + rng.normal(0, 0.03, 511)).round(9)
    warehouse.import_scores(scores_frame(fitness), "d", "m")
    ours = warehouse.analyze().iloc[0]
    theirs = landscapes.BooleanLandscape().build_from_data(
        pd.DataFrame(bits), fitness, verbose=False
    )

    epistasis = analysis.classify_epistasis(theirs, sample_cut_prob=0)
    expected = {
        "n_local_optima": theirs.n_lo,
        "fdc": analysis.fdc(theirs, method="pearson"),
        "roughness_to_slope": analysis.r_s_ratio(theirs),
        "sign_epistasis": epistasis["sign"],
        "reciprocal_sign_epistasis": epistasis["reciprocal_sign"],
        "accessible_share": analysis.global_optima_accessibility(theirs),
        "basin_fitness_correlation": analysis.basin_fitness_correlation(theirs),
        "max_climb_length": max(theirs.graph.vs["radius_basin_greedy"]),
    }
    assert ours[list(expected)].to_dict() == pytest.approx(expected, abs=1e-9)
    walked = analysis.autocorrelation(theirs, walk_length=2000, walk_times=50, seed=0)
    assert ours["autocorrelation"] == pytest.approx(walked, abs=0.02)
