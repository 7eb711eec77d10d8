"""Figures as inline SVG that follows the theme, numbered from 1 on each page.

This file places the published figures. The rest draws them again in the browser: ``matplotlib/`` is
the stand-in, which `shipping` puts at the top of the browser's archive, and ``scripts/`` turns its
records, whose shape is in ``records.d.ts``, into Observable Plot's marks.

The runner meets the stand-in only in `_ask_pyplot`. To use matplotlib itself, ship its wheel in
place of the folder, and have that function and ``scripts/figures.js`` pass pictures, not records.
"""

import html
import re
from typing import Any

from docutils import nodes
from sphinx.application import Sphinx
from sphinx.config import Config
from sphinx.transforms import SphinxTransform
from sphinx.transforms.post_transforms import SphinxPostTransform

from lessonlib._palette import PALETTE
from lessonlib.sphinxext import fail

_VARIABLES = {color: f"var(--fig-{name})" for name, color in PALETTE.items()}
# Figures are shown this much larger than drawn, where there is room.
_PIXELS_PER_POINT = 1.45


def inline_svg(svg: str, alt: str, prefix: str) -> str:
    """A matplotlib SVG file as an element of a page, with IDs that start with `prefix`."""
    opening = re.search(r'<svg\b[^>]*viewBox="(0 0 ([\d.]+) [\d.]+)"[^>]*>', svg)
    if opening is None:
        raise ValueError("svg must be a figure saved by matplotlib")
    # The metadata holds the date, and the style sheet would apply to the whole page.
    body = re.sub(r"<(metadata|style)\b.*?</\1>", "", svg[opening.end() :], flags=re.DOTALL)
    used = dict.fromkeys(re.findall(r'(?:href="|url\()#([^")]+)', body))
    ids = {old: f"{prefix}-{number}" for number, old in enumerate(used)}

    def restyle(found: re.Match[str]) -> str:
        tag = re.sub(
            r' id="([^"]+)"', lambda m: f' id="{ids[m[1]]}"' if m[1] in ids else "", found[0]
        )
        tag = re.sub(r'(href="|url\()#([^")]+)', lambda m: f"{m[1]}#{ids[m[2]]}", tag)
        tag = re.sub(r"font-family: [^;\"]*sans-serif", "font-family: inherit", tag)
        tag = re.sub(
            r'\b(fill|stroke)="(#\w{6})"(?![^>]*style=)', r'style="\1: \2"', tag
        )  # a hatch's background
        tag = re.sub(r"(?<=: )#[0-9a-f]{6}", lambda m: _VARIABLES.get(m[0], m[0]), tag)
        return " ".join(tag.split())

    width = round(float(opening[2]) * _PIXELS_PER_POINT)
    return (
        f'<svg class="plot" role="img" aria-label="{html.escape(alt)}" viewBox="{opening[1]}" '
        f'style="max-width: {width}px">' + re.sub(r"<[^>]+>", restyle, body)
    )


class CheckFigures(SphinxTransform):
    """Marks the figures that cells drew, and reports a fault in one at its cell."""

    default_priority = 390  # before the checker closes the page's account

    def apply(self, **_: Any) -> None:
        for cell in self.document.findall(nodes.container):
            if cell.get("nb_element") != "cell_code":
                continue
            fence = (cell.line or 0) - 2  # myst-nb places a cell two lines below its opening
            for image in cell.findall(nodes.image):
                if "mime_type" not in image.parent:  # it is in the caption
                    continue
                if not image["uri"].endswith(".svg"):
                    fail(self.env, fence, "call plots.use_style() before drawing a figure")
                    continue
                if not image.get("alt"):
                    fail(self.env, fence, "this figure needs alt text (mystnb.image.alt)")
                image["plot"] = True


class InlineFigures(SphinxPostTransform):
    """Only for HTML, so that other builders still find an image."""

    default_priority = 100
    formats = ("html",)

    def run(self, **_: Any) -> None:
        plots = [image for image in self.document.findall(nodes.image) if "plot" in image]
        for number, image in enumerate(plots):
            svg = (self.env.srcdir / image["uri"]).read_text(encoding="utf-8")
            element = inline_svg(svg, " ".join(image.get("alt", "").split()), f"plot{number}")
            image.replace_self(nodes.raw(text=element, format="html"))


def _number_within_pages(app: Sphinx, *_: object) -> None:
    """Sphinx numbers figures and exercises through the whole site."""
    for kinds in app.env.toc_fignumbers.values():
        for kind, numbers in kinds.items():
            kinds[kind] = {label: (place,) for place, label in enumerate(numbers, start=1)}


def _add_light_palette(app: Sphinx, config: Config) -> None:
    variables = config.html_theme_options["light_css_variables"]
    variables.update({f"fig-{name}": color for name, color in PALETTE.items()})


def register(app: Sphinx) -> None:
    app.connect("config-inited", _add_light_palette)
    app.add_transform(CheckFigures)
    app.add_post_transform(InlineFigures)
    app.connect("write-started", _number_within_pages)
