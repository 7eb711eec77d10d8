"""Every quick check and answer field on the site."""

import html
import json
import re
from dataclasses import asdict

import pytest
from playwright.sync_api import expect

from lessonlib.site.questions.keys import make_key
from lessonlib.stated import parse, split_claim
from tests.browser.visiting import SOURCES, axe_violations, isolate, lessons_with
from tests.building import ROOT

# In the page, since a round trip for each of some hundred controls would take minutes.
CHOOSE_EACH_OPTION = """options => options.map(option => {
    option.querySelector("input").click();
    const check = option.parentElement;
    const shown = [...check.querySelectorAll(".reason")].filter(each => each.checkVisibility());
    return [...shown, check.querySelector("[role=status]")].map(each => each.textContent.trim());
})"""
SUBMIT = """(form, texts) => texts.map(text => {
    form.elements[0].value = text;
    form.requestSubmit();
    const feedback = form.querySelector(".feedback");
    return [feedback.dataset.verdict, feedback.textContent];
})"""


def try_every_option(page, source):
    ticks = re.findall(r"(?m)^\s*- \[([ x])\] ", source)
    assert page.locator(".reason").filter(visible=True).count() == 0
    shown = page.locator(".quick-check .option").evaluate_all(CHOOSE_EACH_OPTION)
    for (reason, status), tick in zip(shown, ticks, strict=True):
        said = r"Right\.\s+\S" if tick == "x" else r"Not quite\.\s+\S"
        assert re.match(said, reason) and re.match(said, status)


def try_every_answer(page, source):
    """The solution's number, as printed, is right, and one that is far from it is wrong."""
    stated = re.findall(r"\{answer\}.*\n(?::.*\n)*\s*\{stated\}`([^`]+)`", source)
    written = len(re.findall(r"(?:```|:::)\{answer\}", source))
    assert len(stated) == written == page.locator(".solution .answer").count()
    fields = page.locator(".exercise .answer-field")
    for label in fields.locator("label").all_inner_texts():
        assert re.search(r"exactly|decimal place|significant|nearest|within", label), label
    for field, claim in zip(fields.all(), stated, strict=True):
        verdicts = field.evaluate(SUBMIT, [split_claim(claim)[0], "-98765"])
        assert [kind for kind, _ in verdicts] == ["right", "wrong"], claim


def test_every_question_gives_its_verdicts(visit, site):
    page = visit("glossary.html")
    for name in sorted({*lessons_with("quick-check"), *lessons_with("answer")}):
        page.goto((site / name).as_uri())
        source = SOURCES[name].read_text(encoding="utf-8")
        isolate(page, ".quick-check, .exercise, .answer")
        try_every_option(page, source)
        try_every_answer(page, source)
        assert page.url.endswith(name)  # no form was sent


def test_verdicts_come_by_keyboard_and_are_accessible_in_both_themes(visit):
    page = visit(lessons_with("answer")[0])
    isolate(page, ".quick-check, .exercise")
    field = page.locator(".answer-field").first
    field.get_by_role("textbox").press("Enter")
    expect(field.get_by_role("status")).to_contain_text("Type one number")
    field.get_by_role("textbox").fill("-98765")
    expect(field.get_by_role("status")).to_be_empty()
    field.get_by_role("button").click()
    expect(field.get_by_role("status")).to_contain_text("Not quite.")
    for theme in ("light", "dark"):
        page.emulate_media(color_scheme=theme)
        for state in ("right", "wrong"):
            page.locator(f".option.{state} input").first.press("Space")
            expect(page.locator(f".option.{state} .reason").first).to_be_visible()
            assert axe_violations(page, ".quick-check, .answer-field") == []


def test_questions_are_useful_without_scripts(visit):
    page = visit(lessons_with("answer")[0], java_script_enabled=False)
    option = page.locator(".option.right").first
    option.get_by_role("radio").check()
    expect(option.locator(".reason")).to_be_visible()
    expect(page.locator(".answer-field").first).to_be_hidden()
    solution = page.locator(".solution:has(.answer)").first
    solution.get_by_text("Solution", exact=True).click()
    expect(solution.locator(".answer .stated").first).to_be_visible()


EXERCISE = "Count the multiplies, or half of them, in nats."
# What a solution prints, its value and its label; then what readers type, by verdict.
TYPED = {
    ("2.6", 2.585, "The bits, to one decimal place"): {
        "right": "2.6|2.58|2.585|2.59 bits",
        "wrong": "2.5|2.7|3",
    },
    ("0.490", 0.49024, "The probability"): {
        "right": "0.49|.490|49%|49.0 per cent",
        "close": "49|49.0|0.5",
        "wrong": "0.47|4.9|0.49%",
    },
    ("49.0%", 0.49024, "The share"): {"right": "49.0%|49|0.49|49.02", "wrong": "47%|0.49%"},
    ("0.0001", 0.0001, "The winning k"): {
        "right": "1/10,000|10^-4|10^(-4)|10**-4|10⁻⁴|1e-4|1 x 10^-4|k = 0.0001|1/10^4",
        "wrong": "0.001|0.00012|0|10^4|-10^-4",
    },
    ("0.7925", 0.792481, "The entropy, in bits"): {
        "right": "0.7925 bits|≈0.7925|p = 0.7925|0.7925.|0.793|0.792|about 0.792 bit per token.",
        "close": "0.79|0.8",
        "wrong": "1|79.25|0.7925 million",
        "unread": "0.7925 nats|0.7925 MB|79.25%",
    },
    ("1.75", 1.75, "The entropy in bits"): {
        "right": "7/4|1,75|1 3/4|1¾|1 ¾ bits|[1.75]|array([1.75])|np.float64(1.75)|(7/4)",
        "close": "1.8",
        "wrong": "2|1.6|13/4|-1 3/4",
        "unread": "[1.75, 2]|1 7/4|1. 75",
    },
    ("0.71", 0.70711, "The cosine"): {
        "right": "1/√2|√2/2|1 / sqrt(2)|2/√8|2/(2√2)|√0.5|0.70…|0.707...",
        "wrong": "√2|-1/√2",
        "unread": "√|√-2",
    },
    ("4", 4, "The lowest order"): {
        "right": "order 4|order: 4|order four|4-gram|order = 4|The order is 4.",
        "wrong": "order 3|4k|minus 4",
        "unread": ">=4|<= 4|≥4|>4|!= 4|n >= 4|400%|at least 4|not 4|4 or more|4 5|4 squared|4…4",
    },
    ("84", 84, "Multiplications in the triangle"): {
        "right": "84 multiplies|84 multiplications",
        "unread": "8 4|8_4|84 nats|half of 84|84 dozen",
    },
    ("1,048,576", 2**20, "The number of orders"): {
        "right": "2^20|2**20|2²⁰|2^(20)|4 × 2^18|1024^2",
        "wrong": "2^19|20^2|2^-20",
        "unread": "2^|2^2^2|9^999",
    },
    ("five", 5, "The count"): {"right": "all five|All 5 of them|only 5", "unread": "not all five"},
    ("1", 1, "The number of blocks"): {"right": "one block", "unread": "100%"},
    ("0", 0, "The cosine"): {"right": "0.0|zero|-0", "wrong": "0.01"},
    ("81,912,576", 81912576, "The number of parameters"): {
        "right": "81_912_576|81 912 576|81'912'576|81.912576 million",
        "close": "81.9 million|82M",
        "wrong": "80.9 million",
        "unread": "819 12 576|81,912 576",
    },
    ("75.5", 75.497472, "The size, in millions of bytes"): {
        "right": "75.5 MB|75.5MB|75.5 million bytes|75497472|75,497,472 bytes|72 MiB|0.0755 GB",
        "close": "75 MB",
        "wrong": "75.5 bytes|75.5 kB|72 MB",
        "unread": "75.5 bits",
    },
    ("0.844", 0.84379, "The probability"): {"close": "0.84|0.8", "wrong": "1|0.9"},
    ("0.99", 0.9931, "The probability"): {"right": "0.993", "wrong": "1"},
    # By hand, from probabilities that the page rounds to two digits.
    ("2.12", 2.1235, "The cross-entropy"): {"close": "2.11|2.14", "wrong": "2.2"},
    ("23.1", 23.137, "The output, to one decimal place"): {"close": "22.9", "wrong": "22.5"},
    ("586.5", 586.47, "The ratio", "", 0.197 / 0.0003): {
        "right": "586|586.5|587",
        "close": "590|657",
        "wrong": "620",
    },
    ("0.333", 1 / 3, "The share"): {
        "right": "0.333|.33333|1/3| 2 / 6 |33.3%|33.33 %|⅓|0,333|+3.33e-1|3.33 × 10⁻¹|0.333…",
        "close": "0.3|0.33|33%|0.334",
        "wrong": "0.35|0|-0.333|333|0.30|1/4|1 1/3|1⅓",
        "unread": "|a third|1/0|0.3.3|1/3/1|<b>|0x1|Infinity",
    },
    ("−2/3", -2 / 3, "The slope"): {
        "right": "−2/3|-.667|– 0.6667|-0.666…|minus 2/3",
        "close": "-0.67|-0.666",
        "wrong": "2/3|-0.6",
    },
    ("1,234", 1234, "The number of parameters"): {
        "right": "1234|1,234|1 234|1234.0|1.234e3|1234 parameters",
        "close": "1.23e3",
        "wrong": "1233|1234.4|1.234",
    },
    ("nine", 9, "The count"): {"right": "9|nine|Nine.", "wrong": "eight|9.01"},
    ("2.28 ± 0.03", 2.3, "The loss"): {"right": "2.25|2.31|2.28 ± 0.03", "wrong": "2.24|2.32|2"},
    ("49.0% ± 0.5%", 0.4902, "The share"): {"right": "49.0 ± 0.5%|49% ± 1%|48.6", "wrong": "47"},
    ("100 ± 5%", 101, "The size"): {"right": "96|105", "wrong": "90|1"},
    ("5.6", 5.59, "The bits saved"): {"wrong": "5.5"},
    ("62.5", 62.5, "The percentage"): {"right": "62.5|62.5%", "wrong": "6.25%"},
}


@pytest.fixture(scope="module")
def judge(browser):
    """Gives a question's verdict and message for each text."""
    page = browser.new_page()

    def form(question):
        key = html.escape(json.dumps(asdict(make_key(parse(question[0]), *question[1:]))))
        parts = f'<label class="answer-name">{question[2]}</label><input><p class="feedback"></p>'
        return f'<form class="answer-field" data-key="{key}">{parts}</form>'

    def verdicts(question, texts, *beside):
        page.set_content(f"<div>{EXERCISE} {' '.join(map(form, [question, *beside]))}</div>")
        for script in ("numbers.js", "judge.js"):
            page.add_script_tag(path=ROOT / "lessonlib/site/questions" / script)
        return dict(zip(texts, page.locator("form").first.evaluate(SUBMIT, texts), strict=True))

    yield verdicts
    page.close()


@pytest.mark.parametrize("question", TYPED, ids=lambda question: question[0])
def test_an_answer_is_read_as_people_type_it(judge, question):
    wanted = {text: kind for kind, texts in TYPED[question].items() for text in texts.split("|")}
    wanted[question[0]] = "right"
    assert {text: said[0] for text, said in judge(question, list(wanted)).items()} == wanted


def test_a_near_miss_is_told_what_to_change(judge):
    said = judge(("0.490", 0.49024, "The probability"), ["49", "0.5", "0.492"])
    assert "add the % sign" in said["49"][1]
    assert "to three decimal places" in said["0.5"][1]
    assert "Keep more digits" in said["0.492"][1]


def test_another_quantity_is_told_which_it_is(judge):
    question = ("7.48", 7.481, "The score", "", None, {"the rival's score": 7.534})
    said = judge(question, ["7.53", "7.534", "7.5", "7.46", "7.41"], ("7.41", 7.412, "The best"))
    assert said["7.53"] == said["7.534"] == ["other", "Not quite. That is the rival's score."]
    assert "rounded too far" in said["7.5"][1]
    assert "Keep more digits" in said["7.46"][1]
    assert said["7.41"] == ["other", "Not quite. That belongs in the box “The best”."]
