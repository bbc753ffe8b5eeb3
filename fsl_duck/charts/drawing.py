"""Drawing a chart by name, and saving it without a network."""

import base64
import gzip
import importlib
import json
import os
from collections.abc import Mapping
from contextlib import suppress
from importlib import metadata
from pathlib import Path
from typing import Any

import altair as alt
import jinja2
import pandas as pd
import vl_convert
from altair.utils.schemapi import debug_mode
from platformdirs import user_cache_path

from fsl_duck.charts.names import CHARTS
from fsl_duck.charts.palette import Palette
from fsl_duck.charts.style import Chart, styled
from fsl_duck.errors import FslDuckError

FORMATS = (".html", ".png", ".svg", ".pdf", ".json")


def rows_of(name: str, tables: Mapping[str, pd.DataFrame]) -> pd.DataFrame:
    """Return the rows that a chart can draw."""
    spec = CHARTS[name]
    table = tables[spec.query]
    return table.dropna(subset=list(spec.needs), how="all") if spec.needs else table


def draw(name: str, table: pd.DataFrame, palette: Palette) -> Chart:
    spec = CHARTS[name]
    module, _, function = spec.drawer.partition(".")
    drawer = getattr(importlib.import_module(f"fsl_duck.charts.{module}"), function)
    # Checking every part against the Vega-Lite schema is most of the time; the tests do that.
    with debug_mode(False):
        return styled(drawer(table, palette, *spec.options))


def titled(name: str, chart: Chart) -> Chart:
    """Give a chart what its caption says in a page."""
    notes = [] if chart.usermeta is alt.Undefined else chart.usermeta.get("notes", [])
    return chart.properties(title=alt.Title(CHARTS[name].title, subtitle=notes))


def specification(chart: Chart) -> dict[str, Any]:
    with debug_mode(False), alt.data_transformers.enable("default", max_rows=None):
        return chart.to_dict(validate=False)


def figure(name: str, chart: Chart) -> dict[str, Any]:
    """Return a chart as a block of a page, with its rows compressed apart from its design."""
    vega_lite = specification(chart)
    rows = json.dumps(vega_lite.pop("datasets"), separators=(",", ":"), allow_nan=False).encode()
    return {
        "kind": "figure",
        "name": name,
        "title": CHARTS[name].title,
        "reading": CHARTS[name].reading,
        "notes": vega_lite.get("usermeta", {}).get("notes", []),
        "spec": vega_lite,
        "rows": base64.b64encode(gzip.compress(rows, 6, mtime=0)).decode(),
        "table": None,
    }


def render_page(template: str, **content: Any) -> str:
    """Fill a template. Text is escaped, and Vega's code is written into the page."""
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("fsl_duck.charts"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    page = environment.get_template(f"{template}.html.jinja")
    return page.render(vega=_vega_code(), **content)


def _vega_code() -> str:
    """Return Vega as one script. Bundling takes seconds, so it is kept in the user's cache."""
    cached = user_cache_path("fsl-duck") / f"vega-{metadata.version('vl-convert-python')}.js"
    if cached.is_file():
        return cached.read_text(encoding="utf-8")
    code = vl_convert.javascript_bundle()  # type: ignore[call-arg]  # its stub lacks the default
    with suppress(OSError):
        write_file(partial := cached.with_suffix(f".{os.getpid()}"), code)
        partial.replace(cached)
    return code


def check_extension(out: Path, allowed: tuple[str, ...]) -> None:
    if out.suffix.lower() not in allowed:
        raise FslDuckError(
            f"Cannot write {out}. Give --out a name that ends in {', '.join(allowed)}."
        )


def save(chart: Chart, out: Path) -> None:
    """Write a chart as the image or the JSON that the file's extension names."""
    vega_lite = specification(chart)
    content: str | bytes
    match out.suffix.lower():
        case ".png":
            content = vl_convert.vegalite_to_png(vega_lite, scale=2)
        case ".svg":
            content = vl_convert.vegalite_to_svg(vega_lite)
        case ".pdf":
            content = vl_convert.vegalite_to_pdf(vega_lite)
        case _:
            content = json.dumps(vega_lite)
    write_file(out, content)


def write_file(out: Path, content: str | bytes) -> None:
    out.parent.mkdir(parents=True, exist_ok=True)
    out.write_bytes(content.encode() if isinstance(content, str) else content)
