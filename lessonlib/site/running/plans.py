"""A page's steps and claims, as the browser's runner reads them."""

from dataclasses import asdict
from typing import Any

from sphinx.environment import BuildEnvironment

from lessonlib.site.running.heavy import heavy_cells
from lessonlib.site.running.offers import offers_of
from lessonlib.sphinxext import outcome_of
from lessonlib.stated import Cell


def plan_of(env: BuildEnvironment, docname: str) -> dict[str, Any]:
    """A step that is neither a cell nor claimed, such as the proof of a task, is left empty."""
    outcome = outcome_of(env, docname)
    extras = {"heavy": heavy_cells(env, docname), "files": offers_of(env, docname)}
    if outcome is None:
        return {"steps": [], "claims": [], "expectations": [], **extras}
    claimed = {claim.step for claim in outcome.claims}
    return {
        "steps": [
            asdict(step) if isinstance(step, Cell) or at in claimed else {}
            for at, step in enumerate(outcome.steps)
        ],
        "claims": [asdict(claim) for claim in outcome.claims],
        "expectations": [asdict(each) for each in outcome.expectations],
        **extras,
    }
