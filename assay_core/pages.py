"""Renders the templates in `web/` for both servers."""

from datetime import UTC, datetime
from functools import partial
from pathlib import Path
from typing import Any
from urllib.parse import quote

from fastapi import FastAPI
from fastapi.responses import HTMLResponse
from fastapi.staticfiles import StaticFiles
from jinja2 import Environment, FileSystemLoader, StrictUndefined
from markupsafe import Markup

from assay_core.terminal import dollars

_PACKAGE = Path(__file__).parent
# A wheel carries `web/` inside this package; a checkout has it at the top.
WEB = _PACKAGE / "web" if (_PACKAGE / "web").is_dir() else _PACKAGE.parent / "web"

# Only our own files can run or load, so text that slipped past escaping would still be inert.
PAGE_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'self'; img-src 'self' data:; object-src 'none'; base-uri 'none'; "
        "form-action 'self'; frame-ancestors 'none'"
    ),
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cache-Control": "no-store",
}


def _score(value: float | None) -> str:
    if value is None:
        return "–"
    # Rounding must not turn a miss into a perfect score, or some credit into none.
    return f"{value if value in {0, 1} else min(max(value, 0.001), 0.999):.1%}".replace(".0%", "%")


def _moment(seconds: float) -> Markup:
    """UTC here; a script shows it in the reader's own zone."""
    moment = datetime.fromtimestamp(seconds, UTC)
    return Markup('<time datetime="{}">{}</time>').format(moment.isoformat(timespec="seconds"), f"{moment:%F %R} UTC")


def _duration(seconds: float) -> str:
    if 0 < seconds < 0.95:
        return f"{seconds * 1000:.0f} ms"
    if seconds < 59.5:
        return f"{seconds:.1f} s" if seconds < 10 else f"{seconds:.0f} s"
    minutes, seconds = divmod(round(seconds), 60)
    return (
        f"{minutes} min {seconds} s".removesuffix(" 0 s") if minutes < 60 else f"{minutes // 60} h {minutes % 60} min"
    )


class Templates:
    def __init__(self) -> None:
        self.environment = Environment(
            loader=FileSystemLoader(WEB / "templates"),
            autoescape=True,
            auto_reload=False,
            undefined=StrictUndefined,
            trim_blocks=True,
            lstrip_blocks=True,
        )
        self.environment.filters |= {
            "score": _score,
            "dollars": dollars,
            "moment": _moment,
            "duration": _duration,
            "number": "{:,}".format,
            "segment": partial(quote, safe=""),
            "words": lambda name: str(name).replace("_", " "),
        }

    def render(self, template: str, /, **values: Any) -> str:
        return self.environment.get_template(template).render(values)

    def page(self, template: str, /, status_code: int = 200, **values: Any) -> HTMLResponse:
        return HTMLResponse(self.render(template, **values), status_code, PAGE_HEADERS)


def serve_static_files(app: FastAPI) -> None:
    app.mount("/static", StaticFiles(directory=WEB / "static"))
