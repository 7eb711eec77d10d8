"""A page's steps and claims, as the browser's runner reads them."""

from dataclasses import asdict
from typing import Any

from sphinx.environment import BuildEnvironment

from lessonlib.sphinxext import outcome_of
from lessonlib.stated import Cell


def plan_of(env: BuildEnvironment, docname: str) -> dict[str, Any]:
    """A step that is neither a cell nor claimed, such as the proof of a task, is left empty."""
    outcome, noted = outcome_of(env, docname), env.metadata[docname]
    extras = {"heavy": noted.get("heavy", {}), "files": noted.get("offered", {})}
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
