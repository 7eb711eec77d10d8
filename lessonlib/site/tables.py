"""Tables that hold sentences, laid out so that they can be read on a phone."""

from docutils import nodes
from sphinx.application import Sphinx

# A cell with more characters than this needs a phone's whole width.
_SENTENCE = 40


def _mark_columns_of_prose(app: Sphinx, doctree: nodes.document, docname: str) -> None:
    for table in doctree.findall(nodes.table) if app.builder.format == "html" else ():
        rows = [list(row.findall(nodes.entry)) for row in table.findall(nodes.row)]
        if len(set(map(len, rows))) != 1:  # merged cells need their grid
            continue
        columns = zip(*rows, strict=True)
        prose = [each for each in columns if any(len(cell.astext()) > _SENTENCE for cell in each)]
        table["classes"] += ["stacked"] * bool(prose)
        for head, *body in prose:
            for cell in (head, *body):
                cell["classes"].append("prose")
            # Stacked in one row, two sentences no longer show which column each is from.
            if len(prose) > 1 and head.astext():
                head["classes"].append("repeated")
                for cell in body:
                    cell.insert(0, nodes.inline("", head.astext(), classes=["column-name"]))


def register(app: Sphinx) -> None:
    app.add_css_file("tables.css")
    app.connect("doctree-resolved", _mark_columns_of_prose)
