"""The page as one piece of HTML that loads nothing from elsewhere."""

from __future__ import annotations

import base64
import hashlib
import json
from collections.abc import Iterable
from pathlib import Path
from string import Template
from typing import TYPE_CHECKING, Any

from soundbearing.aliases import PathLike
from soundbearing.outputs import replacing

if TYPE_CHECKING:
    from soundbearing.live.review import Review

STATIC = Path(__file__).with_name("static")
SCRIPTS = ("drawing.js", "compass.js", "timeline.js", "panels.js", "main.js")


def to_json(data: dict[str, Any] | None) -> str:
    """JSON on one line, in which no name can end a script element."""
    return json.dumps(data, separators=(",", ":")).replace("<", "\\u003c")


def render_page(recording: dict[str, Any] | None) -> str:
    """The page for a `Review`'s data, or for None the page that follows a live feed."""
    script = "\n".join(map(_static, SCRIPTS))
    return Template(_static("page.html")).substitute(
        style=_static("page.css"),
        data=to_json(recording),
        script=script,
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    )


def write_report(path: PathLike, review: Review, inputs: Iterable[object] = ()) -> None:
    """Save a page that works offline. It holds the results and none of the audio."""
    with replacing(path, inputs) as scratch:
        scratch.write_text(render_page(review.to_dict()), encoding="utf-8")


def _static(name: str) -> str:
    return (STATIC / name).read_text(encoding="utf-8")
