"""Folds sphinx-exercise's solutions, with no JavaScript, and keeps them in every builder."""

from docutils import nodes
from sphinx.application import Sphinx
from sphinx.writers.html5 import HTML5Translator
from sphinx_exercise.nodes import is_exercise_enumerable_node, is_extension_node, solution_node
from sphinx_exercise.utils import get_node_number


def _unwrap_sections(app: Sphinx, doctree: nodes.document, docname: str) -> None:
    """sphinx-exercise wraps each body in a section, and gives them all one ID."""
    for node in list(doctree.findall(is_extension_node)):
        for section in [child for child in node.children if isinstance(child, nodes.section)]:
            node.replace(section, list(section.children))
        if app.builder.format == "html" and isinstance(node, solution_node):
            del node[0]  # the summary is its title
        elif app.builder.format not in ("html", "latex"):  # the two that sphinx-exercise can write
            node.replace_self(_plain(app, node))


def _plain(app: Sphinx, node: nodes.Element) -> nodes.container:
    title, *body = node.children
    heading = nodes.rubric("", "", *title.children)
    if is_exercise_enumerable_node(node):
        number = get_node_number(app, node, "exercise")
        heading.insert(0, nodes.Text(f"Exercise {number}"))
    return nodes.container("", heading, *body)


def _visit_solution(translator: HTML5Translator, node: nodes.Element) -> None:
    translator.body.append(translator.starttag(node, "details") + "<summary>Solution</summary>")


def _depart_solution(translator: HTML5Translator, node: nodes.Element) -> None:
    translator.body.append("</details>")


def _share_visitors(app: Sphinx) -> None:
    """sphinx-exercise gives ``singlehtml`` visitors of its own, and Sphinx then uses no others."""
    visitors = app.registry.translation_handlers
    visitors["singlehtml"] = visitors.get("singlehtml", {}) | visitors["html"]


def register(app: Sphinx) -> None:
    app.add_node(solution_node, override=True, html=(_visit_solution, _depart_solution))
    app.connect("builder-inited", _share_visitors)
    app.connect("doctree-resolved", _unwrap_sections)
