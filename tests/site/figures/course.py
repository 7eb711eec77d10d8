"""The figures of the lessons that run in a second or two, as the stand-in records them."""

from functools import cache

from myst_nb.core.read import read_myst_markdown_notebook

from tests.building import ROOT
from tests.site.figures.standing_in import record

# `make test-all` draws the other lessons' figures in the page.
QUICK = sorted(ROOT.glob("docs/lessons/0[012457]-*.md"))


def code_of(lesson):
    cells = read_myst_markdown_notebook(lesson.read_text(encoding="utf-8")).cells
    run = (c for c in cells if "raises-exception" not in c.metadata.get("tags", ()))
    return "\n".join(cell.source for cell in run if cell.cell_type == "code")


@cache
def recorded_figures():
    return dict(zip(QUICK, record([*map(code_of, QUICK)]), strict=True))
