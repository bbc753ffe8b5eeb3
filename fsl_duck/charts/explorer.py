"""The explorer: the best subsets under a reader's own conditions, filtered in the browser by Vega.

Each model is one row of data that lists its subsets in text, which Vega splits. A landscape that
is in the page whole lists only a level of fitness for each mask, about a byte once compressed.
"""

from typing import Any

import altair as alt
import numpy as np
import pandas as pd

from fsl_duck.charts.palette import Palette
from fsl_duck.charts.style import MUTED, Chart, number_format
from fsl_duck.charts.words import capital
from fsl_duck.subsets import NONE, space_of
from fsl_duck.text import number, plural, score_name

N_SHOWN = 10
MAX_CONTROLS = 60
_STEP = 19
# The page reads the marks of this name to show the same subsets as a table.
_ROW_MARKS = "remaining"


def explorer_chart(landscapes: pd.DataFrame, palette: Palette) -> Chart:
    """Explore the first of the groups: models that share a dataset, features and a score."""
    group, *_ = explorer_groups(landscapes)
    first = group.iloc[0]
    kept, names = list(first["kept"]), list(first["feature_names"])
    is_whole = bool(first["is_whole"])
    group = group.assign(members=[_members(row) for _, row in group.iterrows()])
    features = list(range(len(names))) if is_whole else _leading(group)
    rows = pd.DataFrame(
        {"model": row["model"], "names": kept + names, **(_whole if is_whole else _part)(row)}
        for _, row in group.iterrows()
    )
    subsets = alt.Chart(rows).transform_filter("datum.model === model")
    subsets = (_by_mask if is_whole else _by_list)(subsets, len(kept), len(names))
    conditions = [
        f"(use{i} === 'any' || (use{i} === 'require') === {_has(i, len(kept), is_whole)})"
        for i in features
    ]
    best = (
        subsets.transform_filter(" && ".join(["datum.size <= cap", *conditions]))
        .transform_window(
            place="row_number()", sort=[{"field": key} for key in ("level", "size", "serial")]
        )
        .transform_filter(f"datum.place <= {N_SHOWN}")
    )
    if is_whole:
        members = [f"'{i} '" for i in range(len(kept))] + [
            f"({_has(i, len(kept), True)} ? '{len(kept) + i} ' : '')" for i in features
        ]
        best = best.transform_calculate(members=f"split(trim({' + '.join(members)}), ' ')")
    others = len(landscapes) - len(group)
    notes = [
        *coverage(group, len(features)),
        *([f"Every subset also has: {', '.join(kept)}."] if kept else []),
        *(
            [f"Not shown: {plural(others, 'other landscape')}; name one to see it."]
            if others
            else []
        ),
    ]
    return (
        _matrix(best, group, palette, kept + names if is_whole else None)
        .add_params(*_controls(group, {i: names[i] for i in sorted(features)}))
        .properties(description=" ".join(notes), usermeta={"notes": notes})
    )


def explorer_groups(landscapes: pd.DataFrame) -> list[pd.DataFrame]:
    keys = ["dataset", "scoring", "layout", "is_whole"]
    return [group for _, group in landscapes.groupby(keys, sort=False)]


def _members(landscape: pd.Series) -> list[list[int]]:
    """Return the features of each listed subset."""
    ranks = np.asarray(landscape["ranks"])
    if not ranks.size:
        return []
    space = space_of(
        len(landscape["feature_names"]), int(not landscape["kept"]), int(landscape["n_sizes"])
    )
    return [row[row != NONE].tolist() for row in space.subsets(ranks).members]


def coverage(group: pd.DataFrame, n_controls: int) -> list[str]:
    """Say which subsets the explorer knows."""
    first = group.iloc[0]
    n_all, n_known = first["n_subsets"], len(first["scores"])
    subsets = plural(n_all, "subset")
    if first["n_sizes"] < len(first["feature_names"]):
        subsets += f" of up to {plural(first['n_sizes'] + len(first['kept']), 'feature')}"
    notes = [f"Exact: it holds all {subsets}."]
    if n_known < n_all:
        notes = [
            f"It holds the best {first['per_size']:,} of each size: {n_known:,} of {subsets}.",
            "Where dots are hollow, a subset that it does not hold may be better.",
        ]
    if n_controls < len(first["feature_names"]):
        notes.append(
            f"The controls are for the {n_controls} features that first appear among them."
        )
    return notes


def _leading(group: pd.DataFrame) -> list[int]:
    """Return the features that get a control: all, or those of the models' best subsets."""
    n_features = len(group["feature_names"].iloc[0])
    if n_features <= MAX_CONTROLS:
        return list(range(n_features))
    in_turn = (int(i) for row in zip(*group["members"], strict=False) for each in row for i in each)
    return list(dict.fromkeys(in_turn))[:MAX_CONTROLS]


def _levels(scores: np.ndarray) -> dict[str, Any]:
    """Rank scores from 0 for the best. Only the ranks order them, so the scores can be rounded."""
    negated, levels = np.unique(-np.asarray(scores), return_inverse=True)
    digits = number_format(pd.Series(negated)).replace("~", "")
    return {
        "levels": ",".join(map(str, levels.tolist())),
        "scores": " ".join(format(value, digits) for value in (0 - negated).tolist()),
        "losses": " ".join(format(value, digits) for value in (negated - negated[0]).tolist()),
    }


def _whole(landscape: pd.Series) -> dict[str, Any]:
    """List a level for each mask. Those too large for the landscape never pass the cap."""
    masks = np.arange(int(not landscape["kept"]), 2 ** len(landscape["feature_names"]))
    scores = np.full(masks.size, np.min(landscape["scores"]))
    scores[np.bitwise_count(masks) <= landscape["n_sizes"]] = landscape["scores"]
    return _levels(scores)


def _part(landscape: pd.Series) -> dict[str, Any]:
    """List the subsets, and for each cap the last level that none left out can be better than."""
    scores, n_kept = np.asarray(landscape["scores"]), len(landscape["kept"])
    members = [[*range(n_kept), *(n_kept + int(i) for i in each)] for each in landscape["members"]]
    sizes = np.array([len(each) for each in members])
    _, levels = np.unique(-scores, return_inverse=True)
    sure = np.full(sizes.max() + 1, len(scores))
    for size in landscape["cut_sizes"]:
        sure[size] = levels[sizes == size].max()
    return {
        **_levels(scores),
        "lists": ",".join(" ".join(map(str, each)) for each in members),
        "sure": np.minimum.accumulate(sure).tolist(),
    }


def _has(feature: int, n_kept: int, is_whole: bool) -> str:
    if is_whole:
        return f"((datum.serial & {1 << feature}) > 0)"
    return f"(indexof(datum.members, '{n_kept + feature}') >= 0)"


def _by_mask(models: Chart, n_kept: int, n_features: int) -> Chart:
    bits = " + ".join(f"((datum.serial >> {bit}) & 1)" for bit in range(n_features))
    return (
        models.transform_calculate(level="split(datum.levels, ',')", sure="[]")
        .transform_flatten(["level"])
        .transform_window(serial="row_number()")
        # With kept features, the masks start at 0.
        .transform_calculate(serial=f"datum.serial - {int(n_kept > 0)}", level="+datum.level")
        .transform_calculate(size=f"{n_kept} + {bits}")
    )


def _by_list(models: Chart, n_kept: int, n_features: int) -> Chart:
    return (
        models.transform_calculate(level="split(datum.levels, ',')", list="split(datum.lists, ',')")
        .transform_flatten(["level", "list"])
        .transform_window(serial="row_number()")
        .transform_calculate(members="split(datum.list, ' ')", level="+datum.level")
        .transform_calculate(size="length(datum.members)")
    )


def _controls(group: pd.DataFrame, features: dict[int, str]) -> list[alt.Parameter]:
    models, n_kept = list(group["model"]), len(group["kept"].iloc[0])
    largest = n_kept + int(group["n_sizes"].iloc[0])
    sizes = alt.binding_range(min=max(1, n_kept), max=largest, step=1, name="Features at most")
    uses = ["any", "require", "exclude"]
    return [
        alt.param("model", models[0], alt.binding_select(options=models, name="Model")),
        alt.param("cap", largest, sizes),
        *(
            alt.param(f"use{i}", "any", alt.binding_select(options=uses, name=name))
            for i, name in features.items()
        ),
    ]


def _matrix(best: Chart, group: pd.DataFrame, palette: Palette, columns: list[str] | None) -> Chart:
    """Draw a subset a row: its score, its loss and its size, then a dot for each feature."""
    dots = (
        best.transform_calculate(
            score="split(datum.scores, ' ')[datum.level]",
            loss="split(datum.losses, ' ')[datum.level]",
            is_sure="!(datum.level > datum.sure[min(cap, length(datum.sure) - 1)])",
        )
        .transform_flatten(["members"], ["member"])
        .transform_calculate(feature="datum.names[+datum.member]", member="+datum.member")
        .encode(alt.Y("place:O", axis=None, scale={"domain": list(range(1, N_SHOWN + 1))}))
    )
    x = alt.X("feature:N", title=None).axis(orient="top", labelAngle=-50, grid=True, domain=False)
    circles = dots.mark_point(size=90, opacity=1).encode(
        x.scale(domain=columns) if columns else x.sort(field="member", op="min"),
        palette.color(group).legend(None),
        fill=alt.Fill("model:N", scale=palette.color(group)["scale"], legend=None),
        fillOpacity=alt.when(alt.datum.is_sure).then(alt.value(1)).otherwise(alt.value(0)),
        tooltip=[alt.Tooltip("feature:N", title="Feature")],
    )
    rows = dots.transform_aggregate(
        dots="values(feature)", groupby=["place", "score", "loss", "size", "is_sure"]
    ).transform_calculate(features="join(pluck(datum.dots, 'feature'), ', ')")
    width = 7 * len(number(max(np.ptp(each) for each in group["scores"]), 4)) + 16
    places = {"size": -10, "loss": -42, "score": -42 - width}
    texts = [
        rows.mark_text(
            align="right", x=place, color=MUTED if field == "loss" else alt.Undefined
        ).encode(alt.Text(f"{field}:N"), tooltip=[alt.Tooltip("features:N", title="Features")])
        for field, place in places.items()
    ]
    score = capital(score_name(group["scoring"].iloc[0]))
    headers = pd.DataFrame({"text": ["Size", "Loss", score], "x": list(places.values())})
    header = alt.Chart(headers).mark_text(align="right", y=-10, fontWeight="bold")
    nothing = alt.Chart(pd.DataFrame({"text": ["No subset remains."]})).mark_text(
        align="left",
        x=places["score"],
        y=10,
        opacity={"expr": f"+!length(data('{_ROW_MARKS}_marks'))"},
    )
    return alt.layer(
        circles,
        texts[0].properties(name=_ROW_MARKS),
        *texts[1:],
        header.encode(alt.Text("text:N"), x=alt.XValue(alt.ExprRef("datum.x"))),
        nothing.encode(alt.Text("text:N")),
    ).properties(width=alt.Step(_STEP), height=_STEP * N_SHOWN)
