"""The site's roles and links, as Markdown that Jupyter can show."""

import posixpath
import re
from dataclasses import dataclass, field

from lessonlib.sphinxext import plain_math
from lessonlib.stated import split_claim

_INLINE = re.compile(
    r"\{(?P<role>[\w:-]+)\}(?P<ticks>`+)(?P<content>.+?)(?P=ticks)"
    r"|(?P<code>(?P<span>`+).+?(?P=span))"
    r"|\[(?P<words>[^][]*)\]\((?!https?:)(?=[^()\s]*(?:\.md|#))(?P<path>[^()\s#]*)(?P<part>[^()\s]*)\)"
    r"|^\([\w-]+\)=\n",
    re.DOTALL | re.MULTILINE,
)
_CODE_ROLES = {"func", "class", "meth", "mod", "attr", "data", "obj", "file", "kbd"}


@dataclass(frozen=True)
class Site:
    """What a notebook needs to know of the built site."""

    #: The number of each figure and exercise, by its label.
    numbers: dict[str, int] = field(default_factory=dict)
    #: What a reference says, by the label or the page's name.
    titles: dict[str, str] = field(default_factory=dict)
    #: Each page's path within the site, and its address if the site has one.
    pages: dict[str, str] = field(default_factory=dict)
    addresses: dict[str, str] = field(default_factory=dict)
    #: The Markdown that a directive stands for, by its name.
    generated: dict[str, str] = field(default_factory=dict)


def plain_inline(text: str, docname: str, site: Site) -> str:
    """`text`, from the page `docname`, with each role replaced by what the site shows for it."""

    def replace(found: re.Match[str]) -> str:
        if found["role"]:
            return _role(found["role"].removeprefix("py:"), found["content"], docname, site)
        if found["words"] is None:  # a code span stays, and a target goes
            return found["code"] or ""
        page = _page(found["path"], docname) if found["path"] else docname
        words = plain_inline(found["words"], docname, site)
        words = words or site.titles.get(found["part"][1:]) or site.titles.get(page, "")
        linked = found["path"] and page in site.addresses
        return f"[{words}]({site.addresses[page]}{found['part']})" if linked else words

    return _INLINE.sub(replace, plain_math(text))


def _page(path: str, docname: str) -> str:
    joined = posixpath.join(posixpath.dirname(docname), path.removesuffix(".md"))
    return posixpath.normpath(joined).lstrip("/")


def _role(role: str, content: str, docname: str, site: Site) -> str:
    if role == "stated":
        return split_claim(content)[0].replace("<", "&lt;")
    if role == "math":
        return f"${content}$"
    explicit = re.fullmatch(r"(.+?)\s+<([^<>]+)>", content, re.DOTALL)
    words, target = explicit.groups() if explicit else ("", content)
    if role == "numref" and target not in site.numbers and target.startswith("fig-"):
        return "the lesson's figure"  # an assignment is exported without a site
    if role == "numref" and words:
        return re.sub(r"%s|\{number\}", str(site.numbers.get(target, "")), words)
    if role in ("ref", "numref", "doc") and not words:
        return site.titles.get(_page(target, docname) if role == "doc" else target, target)
    words = words or target
    if role in _CODE_ROLES:
        return f"`{words.rpartition('.')[2] if words.startswith('~') else words}`"
    return f"**{words}**" if role.startswith("bdg") else words
