"""Choosing a page's execution client."""

from copy import deepcopy
from pathlib import Path, PurePosixPath
from typing import Any

from docutils import nodes
from nbformat import NotebookNode
from sphinx.environment import BuildEnvironment

from lessonlib.sphinxext.private import (
    NbParserConfig,
    NotebookClientBase,
    Parser,
    create_client,
    executing_with,
)
from lessonlib.sphinxext.read.files import scan, tags_of
from lessonlib.sphinxext.read.page import Page
from lessonlib.sphinxext.run.client import CheckingClient
from lessonlib.sphinxext.run.kernel import other_python


class CheckingParser(Parser):  # type: ignore[misc]
    """myst-nb's parser. Any page that it would run on this Python runs under the checker."""

    def parse(self, inputstring: str, document: nodes.document) -> None:
        env = document.settings.env
        page = Page.current(env)
        # After the page itself, Sphinx parses each translated paragraph as a document.
        is_page = document["source"] == page.path and page.originals is None
        if not is_page:
            super().parse(inputstring, document)
            return
        scan(inputstring, page, env)

        def checking_client(
            notebook: NotebookNode, source: str, config: NbParserConfig, logger: Any, *rest: Any
        ) -> NotebookClientBase:
            for cell in notebook.cells:
                if "load" in cell.metadata:
                    env.note_dependency(Path(source).parent / cell.metadata["load"])
            program = other_python(name := notebook.metadata.get("kernelspec", {}).get("name", ""))
            reason = _why_no_kernel(notebook, Path(source), config)
            if not page.is_checked(env) and (program or _has_nothing_to_run(notebook, config)):
                reason = "only an included file has markup; set stated_strict"
            if reason:
                page.no_kernel = reason
                page.source.cells.clear()  # that they do not run here is as the author asked
                return create_client(notebook, source, config, logger, *rest)
            if program:
                page.fail(
                    1,
                    f"the page names the kernel {name}, which runs {program}, but a checked page "
                    "runs on the Python that runs Sphinx. Run Sphinx in that environment, or name "
                    "the kernel python3",
                )
                page.halted = True
                page.source.cells.clear()
                return NotebookClientBase(notebook, Path(source), config, logger)
            client = CheckingClient(page, document, notebook, Path(source), config, logger)
            env.current_document["stated_client"] = client
            return client

        with executing_with(checking_client, _with_every_cell):
            super().parse(inputstring, document)
        env.current_document.pop("stated_client", None)
        page.originals = len(page.statements)


def evaluate(env: BuildEnvironment, expression: str, line: int) -> Any:
    """For a directive: the value of an expression at this point of the page, in JSON's types.

    If there is none, the build fails with the reason and the result is None.
    """
    if client := env.current_document.get("stated_client"):
        return client.value_of(expression, line)
    page = Page.current(env)
    page.fail(line, f"<{expression}> cannot be evaluated: {page.no_kernel}")
    return None


def _with_every_cell(notebook: NotebookNode) -> NotebookNode:
    """myst-nb drops a removed cell unseen. One with both parts removed still runs in its turn."""
    notebook = deepcopy(notebook)
    for cell in notebook.cells:
        if cell.cell_type == "code" and "remove-cell" in tags_of(cell):
            cell.metadata.tags = ["remove-input", "remove-output"]
    return notebook


def _has_nothing_to_run(notebook: NotebookNode, config: NbParserConfig) -> bool:
    """As myst-nb sees it: a notebook that was saved with all its outputs is shown as it stands."""
    cells = [cell for cell in notebook.cells if cell.cell_type == "code"]
    return not cells or (config.execution_mode == "auto" and all(cell.outputs for cell in cells))


def _why_no_kernel(notebook: NotebookNode, path: Path, config: NbParserConfig) -> str | None:
    if config.execution_mode == "off":
        return "the page's execution_mode is 'off'"
    if any(map(PurePosixPath(path.as_posix()).match, config.execution_excludepatterns)):
        return "nb_execution_excludepatterns excludes the page"
    language = notebook.metadata.get("kernelspec", {}).get("language", "python")
    return None if language.lower() == "python" else f"the page's kernel is for {language}"
