"""What a run shows. These tests share one tab, and so one start of Python."""

import pytest
from playwright.sync_api import expect

from lessonlib.site.running.runtime import CORPUS_YEARS
from tests.browser.running.reader import press
from tests.browser.running.trial import ALL_AGREE, PRODUCTS, PRODUCTS_AGREE, RATE
from tests.browser.visiting import DESKTOP, PHONE, axe_violations, scrolls_sideways

pytestmark = pytest.mark.xdist_group("running")
SLOW = "import time\nend = time.monotonic() + 0.4\nwhile time.monotonic() < end: pass\n"


def test_an_unedited_run_agrees_and_marks_nothing(reader):
    cell = reader.cell("rate = 2")
    assert reader.run(cell) == ALL_AGREE
    assert reader.output(cell) == "rate 2"
    assert reader.output(reader.cell("def halve")) == "1.0"
    assert not reader.page.locator(".run-changed, .run-unknown, .run-stale, .run-written").count()


def test_values_follow_an_edit_everywhere_until_the_page_is_reset(reader):
    page, published = reader.page, reader.article()
    summary = reader.run(reader.cell("rate = 2"), RATE.replace("2", "6"))
    assert summary.startswith("1 claim no longer holds. 5 values and 2 outputs changed.")
    assert reader.changed() == ["2.00", "(no longer true: now 2)", "12", "60.0%", "18", "3"]
    assert page.locator(".run-refuted").all_inner_texts() == ["less than 1"]
    marked = page.locator(":is(h1, h2):has(+ .run-written)").all_text_contents()
    assert marked == ["The rate¶", "Takeaways¶"]
    expect(page.locator(".caption-text")).to_contain_text("Written for the published code: It ends")
    assert page.locator("mfrac .run-changed").bounding_box()["width"] > 0
    assert page.locator("mfrac").evaluate("fraction => fraction.children.length") == 2
    expect(page.locator(".run-stale-note + .explorer")).to_have_count(1)
    expect(page.locator(".redrawn")).to_have_count(1)

    assert "published: 0.67" not in reader.article()
    press(reader.bar, "Show published values")
    assert "2.00 (published: 0.67)" in reader.article()
    page.locator(".stated:has(.run-changed)").first.focus()
    expect(page.get_by_role("tooltip")).to_contain_text("Now 2.00; published as 0.67.")

    press(reader.bar, "Reset page")
    assert reader.article() == published
    assert "rate" not in page.evaluate("JSON.stringify(localStorage)")


def test_a_reset_can_be_undone_and_the_bar_closes_without_one(reader):
    cell = reader.cell("rate = 2")
    reader.run(cell, "rate = 6")
    changed = reader.changed()
    press(reader.bar, "Close")
    expect(reader.bar).to_be_hidden()
    expect(cell.get_by_role("button", name="Run", exact=True)).to_be_focused()
    assert reader.changed() == changed

    reader.run(cell)
    press(reader.bar, "Reset page")
    assert reader.changed() == []
    press(reader.bar, "Undo the reset")
    reader.summary()
    assert reader.changed() == changed
    expect(cell.get_by_role("textbox")).to_have_text("rate = 6")
    assert "rate = 6" in reader.page.evaluate("JSON.stringify(localStorage)")


def test_an_error_names_the_cells_own_line_and_blanks_only_what_needs_the_cell(reader):
    cell = reader.cell("rate = 2")
    summary = reader.run(cell, "def f():\n    return 1 / 0\n\nprint('before')\nf()")
    assert summary.startswith("There is an error in this cell. 6 values could not be computed.")
    assert reader.output(cell).split("\n") == [
        "before",
        "",
        "Line 5 of this cell:",
        "    f()",
        "Line 2 of this cell:",
        "    return 1 / 0",
        "ZeroDivisionError: division by zero",
    ]
    assert reader.unknown() == ["not computed"] * 5 + ["24 (out of date)", "not computed"]
    assert "needs a cell above that ended in an error" in reader.output(reader.cell("def halve"))


def test_an_error_far_below_has_a_link(reader):
    summary = reader.run(reader.cell("import numpy"), "import numpy as np\nbase = np.arange(4.0)")
    assert summary.startswith("There is an error in a cell below.")
    reader.bar.get_by_role("link", name="a cell below").click()
    expect(reader.cell("heights =").locator(".run-error")).to_be_in_viewport()


def test_unseeded_randomness_varies_and_seeded_does_not(reader):
    first, last = reader.cell("rate = 2"), reader.cell("def halve")

    def draws():
        reader.run(last, "import random\nlast = 1\nprint(random.random(), np.random.rand())")
        return reader.output(last).split()[:2]

    reader.write(first, SLOW + RATE)
    assert len({*draws(), *draws()}) == 4
    reader.write(first, f"import random\nrandom.seed(1), np.random.seed(1)\n{SLOW}{RATE}")
    assert draws() == draws() == ["0.13436424411240122", "0.417022004702574"]


def test_an_explorer_can_call_python(reader):
    call = """options => {
        const note = document.querySelector(".explorer").appendChild(document.createElement("p"));
        return callPython(note, "textwrap", "wrap", options).catch(error => error.message);
    }"""
    assert reader.page.evaluate(call, {"text": "a b", "width": 1}) == ["a", "b"]
    assert reader.page.evaluate(call, {"text": "a b", "width": 0}).startswith("ValueError")


def test_products_use_the_kernel_and_agree_with_einsum(reader):
    cell = reader.cell("def halve")
    reader.run(cell, PRODUCTS)
    assert reader.output(cell).startswith(PRODUCTS_AGREE)


def test_a_verdict_is_only_about_the_code_that_is_there(reader):
    page = reader.page
    task, progress = page.locator(".task"), page.locator(".sidebar-tree .run-progress")
    assert reader.run(reader.cell("rate = 2")) == ALL_AGREE
    assert "Not yet" in reader.check(task, "def double(x): return 6")
    assert reader.summary() == "The task is not passed yet."
    assert "That is the square." in reader.check(task, "def double(x): return x * x")
    expect(progress).to_have_count(0)
    result = reader.check(task, "def double(x):\n    print('<i>', x)\n    return x + x")
    assert "Passed" in result and "<i> 3" in result
    expect(progress).to_have_text("✓ 1 of 1 tasks")

    for change in [lambda: reader.write(task, "double = 0"), lambda: press(task, "Reset task")]:
        change()
        assert "Not yet checked" in task.inner_text() and "✓" not in task.inner_text()
        press(task, "Back to the answer that passed")
        expect(task).to_contain_text("✓ This answer has passed.")
    expect(progress).to_have_text("✓ 1 of 1 tasks")


@pytest.mark.slow
@pytest.mark.parametrize(
    ("code", "shown"),
    [
        ('print("<b>x</b>")', "<b>x</b>"),
        ("input()", "input() cannot be used in the page"),
        ("import torch", "torch is not available in the browser"),
        ("x = (", "Line 1 of this cell:\n    x = (\nSyntaxError: '(' was never closed"),
        ("%timeit 1", "work only in a notebook"),
        ("raise SystemExit", "SystemExit"),
        ("def f(): f()\nf()", "RecursionError"),
        ("import warnings\nwarnings.warn('mind')", "UserWarning: mind"),
        ("print('é😀', end='')", "é😀"),
        ("print('x' * 10**7)", "The rest of the output is not shown"),
        (
            "import lessonlib.corpora as c\nc.annual_messages(1790, 1900)",
            f"only the annual messages of {CORPUS_YEARS[0]} to {CORPUS_YEARS[-1]}",
        ),
    ],
)
def test_what_a_reader_may_try(reader, code, shown):
    cell = reader.cell("def halve")
    reader.run(cell, code)
    assert shown in reader.output(cell)
    assert len(reader.output(cell)) < 21_000
    assert not cell.locator(".run-output b").count()


@pytest.mark.slow
def test_no_run_can_see_an_earlier_one(reader):
    first, last = reader.cell("rate = 2"), reader.cell("def halve")
    reader.write(first, SLOW + RATE)
    meddling = (
        "import os\n"
        "view += 1\n"
        "print(base, rng.integers(1000), 'last' in globals(), os.listdir(), np.pi > 3)\n"
        "last = np.pi = 0\n"
        "np.set_printoptions(threshold=1, edgeitems=1)\n"
        "open('file', 'w').close()"
    )
    for _ in range(2):
        reader.run(last, meddling)
        assert reader.output(last).startswith("[1. 2. 2. 3.] 850 False [] True")


@pytest.mark.slow
def test_slow_cells_above_an_edit_run_again_only_when_they_must(reader):
    top, slow, last = map(reader.cell, ["import numpy", "rate = 2", "def halve"])
    reader.write(slow, f"{SLOW}{RATE}\nimport os\nticket = os.urandom(8).hex()")

    def ticket(cell, code):
        reader.run(cell, code)
        return reader.output(last).split()[0]

    first = ticket(last, "print(ticket)")
    assert ticket(last, "print(ticket, 1)") == first
    reader.open(top).press("ControlOrMeta+End")
    reader.page.keyboard.insert_text("\nbase += 1")
    assert ticket(last, "print(ticket, 2)") != first


@pytest.mark.slow
def test_a_file_written_above_is_there_for_every_run(reader):
    last = reader.cell("def halve")
    reader.write(reader.cell("rate = 2"), f"{SLOW}{RATE}\nwith open('f', 'w') as f: f.write('a')")
    for _ in range(2):
        reader.run(last, "with open('f', 'a') as f: f.write('b')\nprint(open('f').read())")
        assert reader.output(last).startswith("ab\n")


@pytest.mark.slow
def test_a_cell_is_reset_alone(reader):
    first, last = reader.cell("rate = 2"), reader.cell("def halve")
    reader.write(first, "rate = 3")
    reader.run(last, "last = rate + 100")
    assert reader.changed()[-1] == "103"
    press(first, "Reset cell")
    reader.summary()
    assert reader.changed() == ["102"]
    assert not reader.page.locator(".run-stale").count()


@pytest.mark.slow
def test_everything_works_by_keyboard(reader):
    page, cell = reader.page, reader.cell("rate = 2")

    def focus_after(*keys):
        for key in keys:
            page.keyboard.press(key)
        return page.evaluate("document.activeElement.textContent")

    cell.get_by_role("button", name="Edit and run").press("Enter")
    expect(cell.get_by_role("textbox")).to_be_focused()
    page.keyboard.press("ControlOrMeta+a")
    page.keyboard.type("if True:\nrate = 9")
    assert cell.locator(".cm-line").all_text_contents() == ["if True:", "    rate = 9"]
    assert cell.locator(".cm-line .k").count() == 2
    focus_after("Tab")
    assert cell.locator(".cm-line").last.text_content() == "        rate = 9"
    focus_after("ControlOrMeta+z", "Shift+Enter")
    assert cell.locator(".cm-line").last.text_content() == "    rate = 9"
    reader.summary()
    assert reader.changed()[0] == "3.00"

    assert focus_after("Escape") == "Run"
    assert any(focus_after("Tab") == "Reset page" for _ in range(8))
    assert focus_after("Enter", "Tab") == "Undo the reset"
    assert reader.changed() == []
    assert focus_after("Tab", "Enter") == "Edit and run"


@pytest.mark.slow
@pytest.mark.parametrize(("scheme", "size"), [("light", DESKTOP), ("dark", PHONE)])
def test_an_open_editor_is_accessible_and_fits(reader, scheme, size):
    page = reader.page
    page.emulate_media(color_scheme=scheme)
    page.set_viewport_size(size)
    reader.check(page.locator(".task"), "def double(x): return 0")
    reader.write(reader.cell("def halve"), "undefined('a long line of text " + "x" * 90 + "')")
    reader.run(reader.cell("rate = 2"), RATE.replace("2", "5  # five"))
    page.locator(".run-work summary").click()
    press(reader.bar, "Show published values")
    try:
        assert axe_violations(page) == []
        assert not scrolls_sideways(page)
        assert reader.bar.bounding_box()["height"] < size["height"] / 7
    finally:
        page.emulate_media(color_scheme="light")
        page.set_viewport_size(DESKTOP)
