"""What a question asks for, and how the build refuses a faulty question or task."""

import re

import pytest
from bs4 import BeautifulSoup

from lessonlib import stated
from lessonlib.site.questions.keys import instruction, make_key
from tests.building import FRONT, ROOT, cell, expect, line_of, sphinx
from tests.site.exercise_rules import exercise_faults
from tests.site.sample_lesson import RIGHT, TASK, WRONG, answer, directive, quick_check, solved

pytestmark = pytest.mark.xdist_group("questions")

MISTAKES = {
    "mark exactly one option with [x], not 0": quick_check(WRONG, WRONG),
    "mark exactly one option with [x], not 2": quick_check(RIGHT, RIGHT),
    "option 2 has no reason": quick_check(RIGHT, "- [ ] That."),
    "option 1 must start with [ ] or [x]": quick_check("- This.\n\n  Because.", RIGHT),
    "a list of two or more options": quick_check("Only words."),
    "it must be inside the solution": answer("2 <n + 1>"),
    "its body must be one stated number": directive("answer", "About {stated}`3 <n + 2>`", "N"),
    "[1, 0] must be one stated number": answer("[1, 0] <[n, 0]>"),
    "a reader cannot type less than 2": answer("less than 2 <n>"),
    "two decimal places, so 2.6 would not be right": answer(
        "2.6 <n * 2.585>", "The bits, to two decimal places"
    ),
    "it needs a :label:": TASK.replace(":label: task-double\n", ""),
    "it needs one ```wrong block, and has 0": TASK.replace("```wrong", "```python"),
    "it needs a hint": TASK.replace("Add it to itself.", ""),
    "would never be shown": TASK.replace("```checks", "Lost.\n\n```checks"),
    "the solution fails": TASK.replace("x + x", "x + 2"),
}
ADVICE = {
    "an answer for each of: How many are there? what is its size?": solved(
        "ex-two", answer("5 <n + 4>"), "How many are there? Why? Then what is its size?"
    ),
    "types 7.53, which the exercise or its solution shows": solved(
        "ex-stated", answer("7.48 <n * 7.481>") + "Not {stated}`7.53 <n * 7.53>`.\n\n"
    ),
    "types 86%, which": solved(
        "ex-printed", cell("print('86%')") + expect("86%") + answer("85.1% <n * 0.8512>")
    ),
}
NAMED = solved(
    "ex-named",
    answer("6.48 <n * 6.481>", others='{"the rival": n * 6.532}')
    + "Not {stated}`6.53 <n * 6.532>`, but about {stated}`6.5 <n * 6.481>`.\n\n",
    "What is its size?",
)
UNCHECKED = (
    directive("quick-check", f"- [x] 0.33\n\n  As 0.44.\n{WRONG}", "Is it 0.22?")
    + solved("ex-label", answer("0.7 <n / 2>", "Label 0.55"))
    + TASK.replace("Add it to itself.", "Divide by 0.66.")
)


@pytest.fixture(scope="module")
def mistaken(tmp_path_factory):
    folder = tmp_path_factory.mktemp("mistaken")
    text = FRONT + cell("n = 1") + "".join((MISTAKES | ADVICE).values()) + NAMED + UNCHECKED
    (folder / "docs").mkdir()
    (folder / "docs" / "index.md").write_text(text, encoding="utf-8")
    result = sphinx("-c", ROOT / "conf", "-b", "singlehtml", "docs", "out", cwd=folder)
    assert result.status != 0
    return text, result.on("index.md"), (folder / "out/index.html").read_text("utf-8")


@pytest.mark.parametrize("message", MISTAKES)
def test_a_mistake_fails_the_build_at_its_line(mistaken, message):
    text, errors, _ = mistaken
    markup = MISTAKES[message]
    assert line_of(text, markup) in [line for line, said in errors if message in said]


def test_a_missing_box_or_an_unnamed_near_miss_is_found_and_does_not_fail_the_build(mistaken):
    _, errors, page = mistaken
    advice = exercise_faults(BeautifulSoup(page, "html.parser"))
    assert all(words in line for words, line in zip(ADVICE, advice, strict=True))
    assert not [said for _, said in errors if "ex-" in said]


def test_what_an_author_writes_in_a_question_is_still_checked(mistaken):
    said = "\n".join(message for _, message in mistaken[1])
    unchecked = re.findall(r"unchecked number ([\d.]+):", said)
    assert sorted(unchecked) == ["0.22", "0.33", "0.44", "0.55", "0.66"]
    assert "stated 0.7, computed 0.5" in said


@pytest.mark.parametrize(
    ("literal", "value", "label", "said"),
    [
        ("0.333", 1 / 3, "The share", "as a number, to three decimal places"),
        ("0.7925", 0.79248, "The entropy in bits", "to three decimal places"),
        ("2.6", 2.585, "The output, to one decimal place", "as a number"),
        ("49.0%", 0.49024, "The share", "as a percentage, to one decimal place"),
        ("97%", 0.9712, "The share", "as a percentage, to the nearest whole number"),
        ("586.5", 586.47, "The ratio", "as a number, to the nearest whole number"),
        ("12,345.7", 12345.68, "The size", "as a number, to the nearest whole number"),
        ("174", 174, "The count", "as a number, exactly"),
        ("1/8", 0.125, "The share", "as a number, exactly or to three significant digits"),
        ("0.54 ± 0.03", 0.55, "The bits saved", "to within 0.03"),
    ],
)
def test_a_question_says_its_unit_and_precision(literal, value, label, said):
    assert instruction(make_key(stated.parse(literal), value, label), label) == f"Give it {said}."


def test_a_unit_can_be_given():
    key = make_key(stated.parse("4"), 4, "The memory", unit="megabytes")
    assert instruction(key, "The memory") == "Give it in megabytes, exactly."


@pytest.mark.parametrize("literal", ["2.7×", "$2.7", r"\frac{27}{10}", r"27 \times 10^{-1}"])
def test_a_number_that_cannot_be_typed_as_printed_is_refused(literal):
    with pytest.raises(ValueError, match="a reader cannot type"):
        make_key(stated.parse(literal), 2.7, "The ratio")
