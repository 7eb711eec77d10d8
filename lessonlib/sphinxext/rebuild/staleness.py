"""Which pages to read again. Sphinx compares times, and knows nothing of what a run used."""

import time
from collections.abc import Set
from pathlib import Path

from sphinx.application import Sphinx
from sphinx.environment import BuildEnvironment

from lessonlib.sphinxext.private import on_fresh_start, output_folder, read_again
from lessonlib.sphinxext.read.page import Failure
from lessonlib.sphinxext.report.outcome import Outcome, outcomes_of
from lessonlib.sphinxext.run.facts import package_folders
from lessonlib.sphinxext.run.store import Shelf, folder_of
from lessonlib.sphinxext.run.surroundings import answers_now, changed, changed_since, environment

# A file may pass along a chain of this many pages within one build.
_ROUNDS = 4


def _outdated(app: Sphinx, env: BuildEnvironment, *_: object) -> list[str]:
    """Pages that failed, are open, or whose facts changed. Reading one runs it only if need be."""
    vars(env)["stated_build"] = vars(env)["stated_reading_since"] = time.time_ns()
    current, installed = answers_now(), environment()
    return [
        docname
        for docname, outcome in outcomes_of(env).items()
        if outcome.failures
        or outcome.opened
        or outcome.environment not in (None, installed)
        or changed(outcome.facts, current)
    ]


def _may_be_overtaken(outcome: Outcome, others: list[Outcome]) -> bool:
    """Whether an open page, which may have read any file, began before another page changed one."""
    later = [other for other in others if outcome.opened and other.ended > outcome.started]
    facts = {fact for other in later for fact in other.facts} - outcome.facts.keys()
    paths = (Path(f.partition(":")[2]) for f in facts if f.startswith(("content:", "type:")))
    # No page writes these, and another environment's hard link to one would look like a change.
    installed = tuple(package_folders())
    places = (str(path if path.exists() else path.parent) for path in paths)  # it may be deleted
    return any(other.wrote_unseen for other in later) or any(
        changed_since(place, outcome.started) for place in places if not place.startswith(installed)
    )


def _wrote_among_sources(app: Sphinx, moment: int) -> bool:
    ours = app.doctreedir, app.outdir, output_folder(app.env)
    files = (path for path in app.srcdir.rglob("*") if not any(map(path.is_relative_to, ours)))
    return any(changed_since(str(path), moment) for path in files)


def _settle(app: Sphinx, env: BuildEnvironment) -> list[str]:
    """Read again each page whose inputs were changed, by another page or a person, meanwhile."""
    outcomes, read = outcomes_of(env), list[str]()
    # Data passes along a chain of open pages by one page a round, at worst.
    open_pages = sum(bool(each.opened) or each.wrote_unseen for each in outcomes.values())
    for number in range(1, _ROUNDS + 2):
        current, before = answers_now(), len(read)
        for docname in sorted(outcomes):
            outcome, path = outcomes[docname], env.doc2path(docname)
            others = [other for other in outcomes.values() if other is not outcome]
            facts = changed(outcome.inputs, current)
            is_stale = facts or (outcome.read_again and not outcome.failures)
            if number > _ROUNDS and is_stale:
                what = ", ".join(fact.partition(":")[2] for fact in facts) or "its output"
                message = f"this page cannot be checked: {what} keeps changing during the build"
                outcome.failures.append(Failure(str(path), 1, message))
            if number > _ROUNDS or not path.exists():
                continue
            if in_doubt := _may_be_overtaken(outcome, others):
                Shelf(env, docname).expire()
            if is_stale or in_doubt:
                vars(env)["stated_reading_since"] = began = time.time_ns()
                read_again(app, docname)
                read.append(docname)
                current = answers_now()
                if not (
                    is_stale and outcome.opened
                ):  # or two pages would doubt each other for ever
                    may_pass_on = number < open_pages and _wrote_among_sources(app, began)
                    outcomes[docname].wrote_unseen &= may_pass_on
        if len(read) == before:
            break
    return read


def _expire_records(env: BuildEnvironment) -> None:
    folder = folder_of(env)
    for path in folder.rglob("*.record"):
        Shelf(env, path.relative_to(folder).as_posix().removesuffix(".record")).expire()


def _forget(app: Sphinx, env: BuildEnvironment, docname: str) -> None:
    outcomes_of(env).pop(docname, None)
    if docname not in env.found_docs:
        Shelf(env, docname).discard()


def _merge(app: Sphinx, env: BuildEnvironment, docnames: Set[str], other: BuildEnvironment) -> None:
    theirs = outcomes_of(other)
    outcomes_of(env).update({name: theirs[name] for name in docnames if name in theirs})


def register(app: Sphinx) -> None:
    on_fresh_start(app, _expire_records)
    app.connect("env-get-outdated", _outdated)
    app.connect("env-purge-doc", _forget)
    app.connect("env-merge-info", _merge)
    app.connect("env-updated", _settle, priority=100)  # before anything is made of the pages
