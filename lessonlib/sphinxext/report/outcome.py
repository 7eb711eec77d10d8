"""What Sphinx's environment remembers of each page that the checker ran or checked."""

from dataclasses import dataclass, field

from sphinx.environment import BuildEnvironment

from lessonlib.sphinxext.read.page import Failure
from lessonlib.stated import Claim, Expectation, Step, Verdict


@dataclass
class Outcome:
    """A page's steps and claims, and how they were judged."""

    steps: list[Step] = field(default_factory=list)
    #: In the order of the numbers that `Stated` nodes carry.
    claims: list[Claim] = field(default_factory=list)
    #: One for each claim.
    verdicts: list[Verdict] = field(default_factory=list)
    expectations: list[Expectation] = field(default_factory=list)
    #: How many values and outputs were put to a test.
    values: int = 0
    outputs: int = 0
    failures: list[Failure] = field(default_factory=list)

    #: The facts that must be unchanged for a later build to trust this outcome.
    facts: dict[str, str | None] = field(default_factory=dict)
    #: Where and why the page's run was open. Then no later build trusts it.
    opened: Failure | None = None
    #: Whether reading it ran code that may have changed files unseen.
    wrote_unseen: bool = False
    #: When the page's reading began and ended, in nanoseconds.
    started: int = 0
    ended: int = 0
    #: The facts that must be unchanged when this build has read its last page.
    inputs: dict[str, str | None] = field(default_factory=dict)
    read_again: bool = False
    #: Stands for the installed packages, if the page ran any code.
    environment: str | None = None
    #: Stands for the values that other pages can copy from this one.
    shared: str = ""


def outcomes_of(env: BuildEnvironment) -> dict[str, Outcome]:
    outcomes: dict[str, Outcome] = vars(env).setdefault("stated_outcomes", {})
    return outcomes


def outcome_of(env: BuildEnvironment, docname: str) -> Outcome | None:
    """How a page fared, from the ``doctree-read`` event onwards; None if the checker left it be."""
    return outcomes_of(env).get(docname)
