"""Estimates that must not be fooled by noise."""

import numpy as np
import pandas as pd
import pytest
from generated import generated_frame, generated_table
from sklearn.model_selection import StratifiedKFold, cross_val_score
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline

from fsl_duck import ExhaustiveSelector, FslDuckError
from fsl_duck.data.table import Table
from fsl_duck.workflows.assessing import shuffled_labels


def noise(seed, n_columns):
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(rng.normal(size=(40, n_columns))).add_prefix("x")
    return frame.assign(label=rng.permutation(["a", "b"] * 20))


@pytest.mark.slow
@pytest.mark.parametrize("from_selection", [False, True])
def test_the_nested_estimate_of_noise_is_chance(warehouse, from_selection):
    for seed in range(20):
        name, options = f"noise{seed}", {}
        frame = noise(seed, 300 if from_selection else 7)
        if from_selection:
            warehouse.select(frame, name=name)
            frame, options = name, {"from_selection": True, "top": 6}
        else:
            options = {"name": name}
        warehouse.assess(frame, "nb", permutations=0, reshuffles=0, **options)
    scores = warehouse.sql("from honest_scores")
    assert len(scores) == 20
    assert abs(scores["nested_score"].mean() - 0.5) < 3 * scores["nested_score"].sem()
    assert scores["best_fitness"].mean() > 0.6


def test_the_nested_estimate_is_that_of_a_cross_validated_pipeline(warehouse):
    frame = generated_frame(n_columns=5)
    scores = warehouse.assess(frame, "nb", permutations=9, reshuffles=3).iloc[0]
    pipeline = make_pipeline(ExhaustiveSelector(GaussianNB()), GaussianNB())
    expected = cross_val_score(pipeline, frame.iloc[:, :5], frame["label"], cv=StratifiedKFold(5))
    assert scores["nested_score"] == pytest.approx(expected.mean())
    assert scores["p_value"] == pytest.approx(0.1)
    assert scores["null_best_fitness"] < scores["best_fitness"]

    reshuffled = warehouse.sql("from stored_reshuffles where reshuffle = 0").iloc[0]
    warehouse.enumerate(frame, "nb", seed=1)
    other = warehouse.sql("select fitness from subsets where model = 'nb-seed1'")["fitness"]
    assert reshuffled["best_fitness"] == other.max()
    assert reshuffled["winner_rank"] == 1 + (other > reshuffled["winner_fitness"]).sum()


def test_a_selected_dataset_remembers_how_it_was_picked(filled):
    filled.enumerate("wide", "nb", from_selection=True, method="pgss", top=3)
    picked = filled.sql("from datasets where dataset = 'wide-pgss-top3'").iloc[0]
    assert (picked["selected_from"], picked["n_columns"]) == ("wide", 3)
    filled.analyze()
    assert (
        "picked on all rows of wide" in filled.summary("wide-pgss-top3")["wide-pgss-top3 / nb"][1]
    )
    with pytest.raises(FslDuckError, match="no row is held out"):
        filled.select("wide-pgss-top3")


def test_shuffles_respect_subjects():
    table = generated_table("plain")
    groups = np.arange(60) // 4
    fields = (table.names, table.values, table.levels, table.target)
    per_subject = Table(*fields, groups % 3, table.classes, "subject", groups)
    shuffled = shuffled_labels(per_subject, 0).reshape(-1, 4)
    assert (shuffled == shuffled[:, :1]).all() and (shuffled.ravel() != per_subject.y).any()
    within = shuffled_labels(Table(*fields, table.y, table.classes, "subject", groups), 0)
    assert (np.sort(within.reshape(-1, 4)) == np.sort(table.y.reshape(-1, 4))).all()
    assert (within != table.y).any()


def test_traps_show_the_regret_of_failed_runs(filled):
    traps = filled.sql("from search_traps")
    failed = filled.sql("from search_runs where not success")
    assert traps["n_runs"].sum() == len(failed) > 0
    assert (traps["regret"] > 0).all() and (
        traps["optimum_fitness"] >= traps["final_fitness"]
    ).all()
