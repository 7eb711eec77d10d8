"""Closing a page's account: every claim is judged, and any markup that never ran is reported."""

import re
import time
from pathlib import Path
from typing import Any

from docutils import nodes
from docutils.utils import get_source_line
from sphinx.transforms import SphinxTransform

import lessonlib.stated
from lessonlib.sphinxext.private import dependencies_of, get_mime_priority
from lessonlib.sphinxext.read.markup import Stated, read_math
from lessonlib.sphinxext.read.page import Page, Place, Statement
from lessonlib.sphinxext.read.source import Markup
from lessonlib.sphinxext.read.spelling import reject_misspelt_macros
from lessonlib.sphinxext.report import edits, marks, strict
from lessonlib.sphinxext.report.outcome import Outcome, outcomes_of
from lessonlib.sphinxext.run.facts import answer
from lessonlib.sphinxext.run.surroundings import changed_since, environment, fingerprint
from lessonlib.stated import Claim, Expectation, Record, Verdict, judge

_ROLE_ADVICE = r"In math write \stated{0.5}{p}; in a table write | as \|; raw HTML takes no markup."
_QUOTE_ADVICE = ". Write it in quotes, or its < will be taken for the start of the expression"
_WHY_SKIPPED = {
    "stated": _ROLE_ADVICE,
    "given": _ROLE_ADVICE,
    "math": "The macros work only inside math, and $...$ needs the dollarmath extension.",
    "expect": "The block around it does not parse its content as Markdown.",
    "broken": "Write {stated}`0.5 <p>` with no gap and on one line, and ```{expect} with braces.",
}
_CHECKER = [Path(__file__).parents[1], Path(lessonlib.stated.__file__).parent]


class Audit(SphinxTransform):
    # After substitutions and translations are in place, and before quotes are curled.
    default_priority = 400

    def apply(self, **kwargs: Any) -> None:
        page = Page.current(self.env)
        read_math(self.document, page)
        if page.statements and not page.is_checked(self.env) and page.path.endswith(".md"):
            page.no_kernel = "only an included file has markup; set stated_strict"
        record = page.record or Record()
        forms = get_mime_priority("html", self.config.nb_mime_priority_overrides)
        outcome = Outcome(record.steps, failures=page.failures, read_again=page.read_again)
        self._judge_values(page, record, outcome)
        self._judge_outputs(page, record, outcome, forms)
        reject_misspelt_macros(self.document, page)
        if page.is_checked(self.env):
            _report_skipped(page)
        if not page.failures:
            _report_leftovers(self.document, page)
        if self.config.stated_strict:
            strict.reject_unchecked_numbers(self.document, page, self.config.stated_not_results)
            strict.reject_unchecked_outputs(self.document, page, forms)
        for cell in self.document.findall(nodes.container):
            if cell.get("cell_index") in page.cell_steps:
                cell["step"] = page.cell_steps[cell["cell_index"]]
        if page.failures or page.record or page.is_checked(self.env):
            self._note_sources(page, record, outcome)
            outcomes_of(self.env)[self.env.docname] = outcome
        if outcome.values or outcome.outputs or outcome.failures:
            self.document += marks.tally(outcome)

    def _judge_values(self, page: Page, record: Record, outcome: Outcome) -> None:
        originals = page.statements[: page.originals]
        for translated in page.statements[len(originals) :]:
            _follow_original(translated, originals)
        outcome.claims = [Claim(s.literal, s.expression, s.step, s.repeat) for s in page.statements]
        outcome.verdicts = judge(outcome.claims, record)
        outcome.values = _count(outcome.verdicts[: len(originals)])
        shown = {number for node in self.document.findall(Stated) for number in node["claims"]}
        # Sphinx parses a translation twice, and keeps one.
        for number in sorted(shown | {*range(len(originals))}):
            statement, verdict = page.statements[number], outcome.verdicts[number]
            place = statement.place
            if verdict.status == "differs":
                edit = edits.to_literal(place.markup, verdict.value)
                needs_quotes = not edit and "<" in (verdict.restated or "")
                page.fail(place, verdict.message + _QUOTE_ADVICE * needs_quotes, edit)
            elif verdict.status == "unknown" and not (page.halted and statement.step < 0):
                reason = statement.refusal or (verdict.message if page.record else page.no_kernel)
                page.fail(place, f"stated {statement.literal} was not checked: {reason}")
        for node in self.document.findall(Stated):
            marks.show_verdicts(node, outcome)

    def _judge_outputs(
        self, page: Page, record: Record, outcome: Outcome, forms: list[str]
    ) -> None:
        outcome.expectations = [Expectation(block.text, block.step) for block in page.blocks]
        verdicts = judge(outcome.expectations, record, forms)
        outcome.outputs = _count(verdicts)
        for block, verdict in zip(page.blocks, verdicts, strict=True):
            if verdict.status == "differs":
                edit = edits.to_block(block.place.markup, block.text, verdict.restated or "")
                page.fail(block.place, verdict.message, edit)
            elif verdict.status == "unknown" and not page.halted:
                reason = (
                    "the cell above it is missing or never ran" if page.record else page.no_kernel
                )
                page.fail(block.place, f"expect was not checked: {reason}")
        for node in [
            node for node in self.document.findall(nodes.comment) if "expectation" in node
        ]:
            marks.show_difference(node, verdicts[node["expectation"]])

    def _note_sources(self, page: Page, record: Record, outcome: Outcome) -> None:
        """Note what the outcome rests on, and what other pages may copy from it."""
        included = self.document.settings.record_dependencies.list
        noted = dependencies_of(self.env, self.env.docname)
        sources = [str(Path(path).absolute()) for path in (page.path, *included, *noted)]
        code = [f"content:{path}" for folder in _CHECKER for path in folder.rglob("*.py")]
        digests = {f"content:{path}": answer(f"content:{path}") for path in sources}
        # They were read a while ago, so a digest taken now vouches only for one left alone since.
        since = vars(self.env)["stated_reading_since"]
        digests |= {f"content:{path}": "edited" for path in sources if changed_since(path, since)}
        outcome.facts = {fact: answer(fact) for fact in code} | digests | record.facts
        outcome.opened, outcome.wrote_unseen = page.opened, page.wrote_unseen
        outcome.started, outcome.ended = page.started, time.time_ns()
        outcome.inputs = page.inputs | digests
        outcome.environment = environment() if page.record else None
        outputs = (output for result in record.results for output in result.outputs)
        glued = [output["data"] for output in outputs if "scrapbook" in output.get("metadata", {})]
        titles = (title for title in self.document.findall(nodes.title) if title.next_node(Stated))
        values = [verdict.value for verdict in outcome.verdicts]  # an extension can ask for these
        outcome.shared = fingerprint(glued, values, [title.astext() for title in titles])


def _count(verdicts: list[Verdict]) -> int:
    return sum(verdict.status in ("agrees", "differs") for verdict in verdicts)


def _follow_original(translated: Statement, originals: list[Statement]) -> None:
    """A translation is parsed after the run, so it takes the value of the paragraph it replaces."""
    same = [each for each in originals if each.expression == translated.expression]
    below = [each for each in same if each.place.line >= translated.place.line]
    if original := next(iter(below or same[::-1]), None):
        translated.step, translated.repeat = original.step, original.repeat
    else:
        translated.refusal = f"the original has no value from <{translated.expression}>"


def _report_skipped(page: Page) -> None:
    for cell in [] if page.record else page.source.cells:
        page.fail(cell.line, f"this cell never ran: {page.no_kernel}")
    for markup in page.source.markup:
        if not markup.ran:
            page.fail(markup.line, _why_skipped(markup))


def _why_skipped(markup: Markup) -> str:
    if markup.kind == "nested":
        return "this cell never ran: a cell must be a ``` fence outside any directive or list"
    written = {"stated": f"{{stated}}`{markup.text}`", "given": f"{{given}}`{markup.text}`"}
    name = "this expect block" if markup.kind == "expect" else written.get(markup.kind, markup.text)
    return f"{name} was skipped. {_WHY_SKIPPED[markup.kind]}"


def _report_leftovers(document: nodes.document, page: Page) -> None:
    """Catch markup that reached the reader as text, from an included file or a substitution."""
    for node, text in strict.passages(document):
        if found := re.search(r"\{stated\}`|\\stated\{", text):
            path, line = get_source_line(node)
            page.fail(
                Place(path or page.path, line or 1), f"{found[0]}… was skipped. {_ROLE_ADVICE}"
            )
