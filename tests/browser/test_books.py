"""The two books that `make pdf` writes, read back."""

import re
import shutil
import sys

import pytest
from bs4 import BeautifulSoup
from pypdf import PdfReader

from lessonlib.site.book.binding import BookError, bind
from tests.browser.visiting import lesson
from tests.building import ROOT, run

pytestmark = pytest.mark.xdist_group("books")
# Printing and reading back is slow, and these have every kind of content.
LESSONS = [lesson(1), lesson(6)]


def letters(text):
    """Text without what layout changes: spaces, hyphens at line ends and ligatures."""
    return re.sub(r"[\W_]", "", text.replace("ﬁ", "fi").replace("ﬂ", "fl").replace("ﬀ", "ff"))


class Book:
    def __init__(self, path):
        self.pdf = PdfReader(path)
        self.pages = [page.extract_text() for page in self.pdf.pages]
        self.text = letters("".join(self.pages))


@pytest.fixture(scope="module")
def books(browser, site, tmp_path_factory):
    """With solutions, and without."""
    folder, short = tmp_path_factory.mktemp("books"), tmp_path_factory.mktemp("short")
    for path in site.iterdir():
        if path.name != "index.html":
            (short / path.name).symlink_to(path)
    front = BeautifulSoup((site / "index.html").read_text("utf-8"), "html.parser")
    for link in front.select('.sidebar-tree a[href^="lessons/"]'):
        if link["href"] not in LESSONS:
            link.extract()
    (short / "index.html").write_text(str(front), encoding="utf-8")
    made = run(sys.executable, "-B", "-m", "lessonlib.site.book", short, folder, cwd=ROOT)
    assert made.status == 0, made.log
    return Book(folder / "course.pdf"), Book(folder / "course-without-solutions.pdf")


@pytest.fixture(scope="module")
def articles(site):
    return [BeautifulSoup((site / n).read_text("utf-8"), "html.parser").article for n in LESSONS]


def passages(articles, selector):
    """The start of each paragraph. One that is short could be anywhere, and TeX changes letters."""
    found = (tag for article in articles for tag in article.select(selector))
    texts = (letters(tag.text)[:40] for tag in found if not tag.math)
    return [text for text in texts if len(text) == 40]


def share_in(book, texts):
    assert len(texts) > 5
    return sum(text in book.text for text in texts) / len(texts)


@pytest.mark.slow
def test_bookmarks_and_contents_lead_to_numbered_pages(books, articles):
    for book in books:
        assert "solutions" in book.pages[0] and "Contents" in book.pages[1]
        marks = {letters(m.title): m for m in book.pdf.outline if not isinstance(m, list)}
        contents = letters("".join(book.pages[1:4]))
        for title in [*(letters(article.h1.text) for article in articles), "Glossary"]:
            number = book.pdf.get_destination_page_number(marks[title]) + 1
            assert f"{title}{number}" in contents
            assert (
                book.pages[number - 1].count(title[-3:]) and str(number) in book.pages[number - 1]
            )
        last = book.pdf.get_destination_page_number(marks["Glossary"])
        assert "Glossary" not in book.pages[last - 1]


@pytest.mark.slow
def test_every_link_leads_into_the_book_or_onto_the_web(books):
    for book in books:
        links = [link.get_object() for page in book.pdf.pages for link in page.get("/Annots", [])]
        inner = {link["/Dest"] for link in links if "/Dest" in link}
        outer = {link["/A"]["/URI"] for link in links if "/Dest" not in link}
        assert len(inner) > 50 and inner <= set(book.pdf.named_destinations)
        assert outer and all(address.startswith(("https://", "http://")) for address in outer)


@pytest.mark.slow
def test_both_books_have_the_lessons_and_only_one_the_solutions(books, articles):
    full, bare = books
    hidden = ":is(.solution, .reason) p"
    secrets = set(passages(articles, f"{hidden}, .solution pre:not(.hide pre)"))
    lessons = list(map(without_solutions, articles))
    public = letters("".join(each.text for each in lessons))
    secrets = [secret for secret in secrets if secret not in public]
    # A passage is missed when a page ends within it, or a badge or a figure's text falls into it.
    assert share_in(full, secrets) > 0.95
    assert share_in(bare, secrets) == 0
    assert "Notquite" in full.text and "Notquite" not in bare.text
    for part in ("section > p", ".exercise p", "figcaption p"):
        assert min(share_in(book, passages(lessons, part)) for book in books) > 0.95


def without_solutions(article):
    copy = BeautifulSoup(str(article), "html.parser")
    for tag in copy.select("details.solution, .reason"):
        tag.extract()
    return copy


@pytest.fixture
def small_site(tmp_path):
    def page(name, body, head=""):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        sidebar = '<a href="lessons/a.html"></a><a href="lessons/b.html"></a>'
        html = (
            f'<head>{head}</head><div class="sidebar-tree">{sidebar}</div><article>{body}</article>'
        )
        (tmp_path / name).write_text(html, encoding="utf-8")

    page("index.html", "<h1>Course</h1>")
    page("lessons/b.html", '<h1>B</h1><p id="top"></p><div class="solution" id="s">Secret</div>')
    page(
        "lessons/a.html",
        '<h1>A "&lt;b&gt;"</h1><p id="top"></p><a href="#top">1</a><a href="b.html#top">2</a>'
        '<a href="b.html">3</a><a href="b.html#s">4</a><a href="../reference/x.html#f">5</a>',
    )
    return page


def links_in(book):
    return [link["href"] for link in BeautifulSoup(book, "html.parser").select("#lessons-a a")]


def test_a_link_leaves_the_book_only_for_a_site_that_has_an_address(small_site, tmp_path):
    inner = ["#lessons-a--top", "#lessons-b--top", "#lessons-b"]
    assert links_in(bind(tmp_path, solutions=True)) == [*inner, "#lessons-b--s"]
    bare = bind(tmp_path, solutions=False)
    assert links_in(bare) == inner and "Secret" not in bare and "<b>" not in bare
    head = '<link rel="canonical" href="https://example.org/course/index.html">'
    small_site("index.html", "<h1>Course</h1>", head)
    outer = "https://example.org/course/reference/x.html#f"
    assert links_in(bind(tmp_path, solutions=True))[-1] == outer


def test_no_book_is_made_of_a_failed_or_missing_lesson(small_site, tmp_path):
    small_site("lessons/b.html", '<h1>B</h1><span class="stated-failed">1</span>')
    with pytest.raises(BookError, match=r"lessons/b\.html failed its checks"):
        bind(tmp_path, solutions=True)
    shutil.rmtree(tmp_path / "lessons")
    with pytest.raises(BookError, match=r"a\.html is missing"):
        bind(tmp_path, solutions=True)
