"""Charts and the report: valid, small, offline, and drawn by a real browser."""

import json
import os
import re
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import vl_convert
from generated import scores_frame

from fsl_duck import FslDuckError
from fsl_duck.charts.names import CHARTS
from fsl_duck.charts.significance import wilcoxon_table

BROWSER = shutil.which("chromium") or shutil.which("chromium-browser")


@pytest.mark.parametrize("name", CHARTS)
def test_every_chart_is_valid_and_draws_marks(filled, name):
    svg = vl_convert.vegalite_to_svg(filled.chart(name).to_dict(validate=True))
    assert re.search(r'class="mark-(symbol|rect|line) role-mark[^>]*><path', svg)
    assert "NaN" not in svg


@pytest.mark.parametrize(
    ("extension", "start"),
    [("png", b"\x89PNG"), ("svg", b"<svg"), ("pdf", b"%PDF"), ("json", b"{"), ("html", b"<!doc")],
)
def test_the_extension_chooses_the_format(filled, cli, extension, start):
    cli("chart", "lon", "--dataset", "small", "--model", "nb", "--out", f"lon.{extension}")
    assert Path(f"lon.{extension}").read_bytes().startswith(start)


def test_a_large_network_is_cut_down_says_so_and_repeats(warehouse):
    warehouse.import_scores(scores_frame(np.random.default_rng(0).random(2**15 - 1)), "d", "m")
    with pytest.raises(FslDuckError, match="fsl-duck analyze"):
        warehouse.chart("lon")
    summary = warehouse.analyze().iloc[0]
    spec = warehouse.chart("lon").to_dict()
    assert f"150 largest of {summary['n_local_optima']:,} nodes" in json.dumps(spec)
    (nodes,) = [rows for rows in spec["datasets"].values() if "fitness" in rows[0]]
    assert max(node["fitness"] for node in nodes) == summary["best_fitness"]
    assert spec["datasets"] == warehouse.chart("lon").to_dict()["datasets"]
    for name in ("lon", "fitness-distribution", "fitness-distance", "basin-fitness"):
        assert len(warehouse.chart(name).to_json(indent=None)) < 100_000


@pytest.mark.parametrize("scores", [[0.5], [0.5] * 7])
def test_the_smallest_and_flattest_landscapes_are_reported(warehouse, scores):
    warehouse.import_scores(scores_frame(scores), "d", "m")
    warehouse.analyze()
    warehouse.search()
    assert "has 1 local optimum" in warehouse.report().read_text()


def test_a_model_has_one_color_throughout(filled):
    colors = set()
    for dataset in ("small", "tiny", None):
        scale = filled.chart("fdc", dataset).to_dict()["encoding"]["color"]["scale"]
        colors.add(dict(zip(scale["domain"], scale["range"], strict=True))["nb"])
    assert len(colors) == 1


def test_five_datasets_cannot_reach_the_five_percent_level():
    rows = [
        (f"d{place}", variant, 0.8, 0.7 - place / 100, size + place * (variant == "ss"))
        for place in range(5)
        for variant, size in (("pgss", 5), ("ss", 20))
    ]
    columns = ["dataset", "variant", "accuracy", "baseline_accuracy", "n_selected"]
    tests = wilcoxon_table(pd.DataFrame(rows, columns=columns)).set_index(
        ["measure", "method", "against"]
    )
    assert tests["p"]["features", "pgss", "ss"] == 0.0625 == tests["lowest possible p"].min()
    assert tests["p"]["accuracy", "pgss", "ss"] == 1


@pytest.mark.skipif(BROWSER is None, reason="needs Chromium on PATH")
def test_a_browser_draws_every_chart_without_an_error_or_a_request(filled, tmp_path):
    names = ["</script><img src=x>", "a.b[0]", 'it\'s "x"']
    filled.import_scores(scores_frame(np.arange(7) % 3 / 4), names[0], names[2], names)
    filled.analyze()
    page = filled.report().resolve()
    flags = [
        *("--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync"),
        *("--disable-background-networking", "--disable-component-update"),
        *("--enable-logging=stderr", "--virtual-time-budget=60000", "--dump-dom"),
        "--host-resolver-rules=MAP * ~NOTFOUND",
        f"--user-data-dir={tmp_path / 'profile'}",
        *(["--no-sandbox"] if hasattr(os, "geteuid") and os.geteuid() == 0 else []),
    ]
    shown = subprocess.run(
        [BROWSER, *flags, page.as_uri()], capture_output=True, text=True, timeout=240
    )
    # The page's security policy forbids every request, so an attempt is logged to the console.
    assert [line for line in shown.stderr.splitlines() if "CONSOLE" in line] == []
    assert 'data-drawn="all"' in shown.stdout
    assert shown.stdout.count('class="marks"') == page.read_text().count('<div class="chart">') > 30
    assert "<img" not in re.sub(
        r'="[^"]*"', "", re.sub(r"<script.*?</script>", "", shown.stdout, flags=re.S)
    )
