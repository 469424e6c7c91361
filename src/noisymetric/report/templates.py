"""Filling in a page. The report and the review page share a frame, a style and a script."""

import base64
import hashlib
from importlib.resources import files
from typing import Any

import jinja2

from noisymetric import wording

_SCRIPTS = {"report": ["csv", "store", "report"], "review": ["review"]}


def _read(name: str) -> str:
    return (files(__package__) / "web" / name).read_text(encoding="utf-8")


def fill(page: str, control: str, **values: Any) -> str:
    """``page`` is "report" or "review", and ``control`` the view's. Only its own script may run."""
    environment = jinja2.Environment(
        loader=jinja2.FunctionLoader(_read), autoescape=True, undefined=jinja2.StrictUndefined
    )
    environment.filters["grouped"] = "{:,}".format
    environment.filters["percent"] = "{:.0%}".format
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    scripts = ["basics", "evidence", "card", "picker", control, "history", *_SCRIPTS[page]]
    deciding = [] if values["data"] is None else scripts
    script = "\n".join(_read(f"{name}.js") for name in [*deciding, "tables"])
    return environment.get_template(f"{page}.html").render(
        wording=wording,
        style=_read("page.css"),
        script=script,
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
        **values,
    )
