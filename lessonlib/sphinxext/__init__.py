"""A Sphinx extension that checks the numbers on myst-nb pages against the pages' own code.

A page goes through `read`, `run` and `report`, in that order, and `rebuild` decides which pages go.
Each imports only from those before it, and from `lessonlib.stated`.

Steps come from directives and included files too, so only parsing reveals them. The expressions
between two cells are one step. If a new run changes anything that the parser was already given, the
page is read once more, from the new record. A fact is as narrow as its question, so that a new file
beside a page, or a new time on an old one, starts no kernel.
"""

from sphinx.application import Sphinx
from sphinx.util.typing import ExtensionMetadata

from lessonlib.sphinxext.private import builder_format, myst_config
from lessonlib.sphinxext.read import markup, spelling
from lessonlib.sphinxext.read.markup import Given, Stated, plain_math
from lessonlib.sphinxext.read.page import fail
from lessonlib.sphinxext.rebuild import publishing, recovery, schedule, staleness
from lessonlib.sphinxext.report import marks, strict, summary
from lessonlib.sphinxext.report.audit import Audit
from lessonlib.sphinxext.report.outcome import Outcome, outcome_of
from lessonlib.sphinxext.report.restate import RestateBuilder
from lessonlib.sphinxext.run.parser import CheckingParser, evaluate

__all__ = [
    "Given",
    "Outcome",
    "Stated",
    "builder_format",
    "evaluate",
    "fail",
    "myst_config",
    "outcome_of",
    "plain_math",
    "setup",
]


def setup(app: Sphinx) -> ExtensionMetadata:
    app.setup_extension("myst_nb")
    app.add_config_value("stated_strict", False, "env", bool)
    app.add_config_value("stated_not_results", [], "env", (list, tuple))
    app.connect("config-inited", strict.check_patterns)
    app.add_event("stated-cell-starting")
    app.add_event("stated-cell-finished")
    app.add_source_parser(CheckingParser, override=True)
    app.add_transform(Audit)
    app.add_builder(RestateBuilder)
    for part in (markup, spelling, marks, summary, recovery, staleness, publishing, schedule):
        part.register(app)
    return {"env_version": 4, "parallel_read_safe": True, "parallel_write_safe": True}
