"""The literal parser and matcher, against hand-worked cases and Python's own formatting."""

import math
from decimal import Decimal

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from lessonlib.stated import parse, split_claim

seeded = settings(derandomize=True, database=None, deadline=None, max_examples=300)
numbers = st.floats(-1e9, 1e9)

# literal, a value that agrees, a value that does not
CASES = [
    ("40", 40, 41),
    ("14,069", 14069, 14070),
    ("1,234,567.8", 1234567.84, 1234567.86),
    ("14\u202f069", 14069, 14.069),
    ("14{,}069", 14069, 14),
    ("12345678901234567891", 12345678901234567891, 12345678901234567890),
    ("0.50", 0.504, 0.506),
    (".5", 0.5, 5),
    ("0.3", 0.1 + 0.2, 0.36),
    ("−0.25", -0.25, 0.25),
    ("+3", 3, -3),
    ("0.00", -0.001, -0.01),
    ("1.5e-7", 1.54e-7, 1.56e-7),
    ("2E+3", 2400, 2600),
    ("3 × 10⁻⁶", 3.2e-6, 3.6e-6),
    (r"1.2 \times 10^{-3}", 0.00121, 0.0013),
    ("10⁶", 10**6, 10**7),
    ("10^{-6}", 1e-6, 1e-5),
    ("49.0%", 0.49024, 49.0),
    ("49 %", 0.494, 0.496),
    (r"49.0\%", 0.49, 0.48),
    ("1/3", 1 / 3, 0.3333),
    ("⅓", 0.3333333432674408, 0.33),  # the float32 nearest a third
    ("−½", -0.5, 0.5),
    (r"\frac{255}{512}", 255 / 512, 0.498),
    ("nine", 9, 8),
    ("Three", 0.3 / 0.1, 3.001),
    ("∞", math.inf, 1e308),
    ("−inf", -math.inf, math.inf),
    ("True", True, False),
    ("urgent", "urgent", "Urgent"),
    ("issue is", "issue is", "issue was"),
    ('"0.5"', "0.5", "0.50"),
    ("<s>", "<s>", "</s>"),
    ("café", "cafe\u0301", "cafe"),
    ("[0, 0, 0.5]", [0, 0, 0.5], [0, 0.5, 0]),
    ("[1,2,3]", [1, 2, 3], [1, 2, 4]),
    ("[0.333 0.   ]", [1 / 3, 0], [0.3, 0]),
    ("[1,000, 2]", [1000, 2], [1, 0, 2]),
    ("[[1, ½], [0, 1]]", [[1, 0.5], [0, 1]], [[1, 0.5], [1, 1]]),
    ("[[1 2] [3 4]]", [[1, 2], [3, 4]], [1, 2, 3, 4]),
    ("(11, 4)", [11, 4], [4, 11]),
    ("(3,)", [3], 3),
    ("[]", [], [0]),
    ("[the bug, is]", ["the bug", "is"], ["the", "bug", "is"]),
    ("11×4", [11, 4], 44),
    ("8 × 10", [8, 10], 80),
    ("less than 1e-15", 9e-16, 1e-15),
    ("at most 3.4%", 0.034, 0.0341),
    ("More than 0.99", 0.991, 0.99),
    ("at least ⅓", 0.34, 0.33),
    ("< 10⁻⁶", 6e-7, 1.1e-6),
    ("≥ −1", -1, -1.01),
    (r"\le 2", 2, 2.1),
    ("within 3.4%", -0.033, -0.035),
    ("between 47.6% and 49.6%", 0.476, 0.4961),
    ("2.28 ± 0.03", 2.31, 2.3101),
    ("2.28 +/- 0.03", 2.25, 2.249),
    ("49.0% ± 0.5%", 0.495, 0.496),
    ("100.0 ± 5.0%", 102, 1.02),
    (r"49\% \pm 1\%", 0.48, 0.479),
    ("100 ± 5%", 104.9, 1.0),
    ("2.30 ± 1%", 2.32, 0.023),
    ("between −5 and 5%", -0.05, -0.5),
    ("between 10 and 20%", 0.15, 15),
    ("between 1 and 2 million", 1_500_000, 2),
    ("10⁶", 999_999, 600_000),
    ("1e-8", 9.6e-9, 9.4e-9),
    ("1.0 × 10⁶", 1_040_000, 960_000),
    ("zero", 0.1 + 0.2 - 0.3, 1e-12),
    ("at most 0.3", 0.1 + 0.2, 0.3000001),
    ("more than 1,000", math.inf, -math.inf),
    ("less than 0", -math.inf, math.inf),
    ("[1.5 -2.]", [1.5, -2.0], [1.5, 2.0]),
    ("$1,200", 1200, 1201),
    ("$1,200", "$1,200", "1200"),
    ("2.7×", 2.74, 2.76),
    ("1.2 million", 1_240_000, 1.2),
    ("more than 1.2 million", 1_200_001, 1_200_000),
]


@pytest.mark.parametrize(("literal", "right", "wrong"), CASES)
def test_agrees_only_with_the_right_value(literal, right, wrong):
    assert parse(literal).matches(right)
    assert not parse(literal).matches(wrong)
    assert not parse(literal).matches(math.nan)
    assert not parse(literal).matches(None)


@pytest.mark.parametrize(
    ("literal", "value"),
    [
        ("0.5", "0.5"),
        ("0.5", [0.5]),
        ("[0.5]", 0.5),
        ("[1, 2]", [1, 2, 3]),
        ("[1, 2]", [[1], [2]]),
        ("1", True),
        ("one", True),
        ("True", 1),
        ("less than 1", [0.5]),
        ("less than 1", False),
        ("about 0.5", 0.5),
        ("0,5", 0.5),
        ("1,23", 123),
        ("nan", math.nan),
        ("1/0", math.inf),
        ("1e999999999", 1.0),
        ("0.5", {"p": 0.5}),
        ("49 ± 1%", 0.49),
        ("49.0 ± 0.5%", 0.4),
        ("0.0 ± 0.5%", 0.003),
        ("1" * 5000, 1),
    ],
)
def test_wrong_type_or_shape_fails_and_says_so(literal, value):
    parsed = parse(literal)
    assert not parsed.matches(value)
    assert parsed.conflict(value) in parsed.disagreement(value)
    assert parsed.restated(value) is None


def test_a_number_with_a_unit_is_told_how_to_be_written():
    assert "put its unit or words outside" in parse("2.58 bits").disagreement(2.58)


def test_a_percentage_with_one_sign_is_told_how_to_be_written():
    assert "write 49.0% ± 0.5%" in parse("49.0 ± 0.5%").disagreement(0.492)
    assert r"write 49\% \pm 1\%" in parse(r"49 \pm 1\%").disagreement(0.492)


@pytest.mark.parametrize("literal", ["49.0%", "49.0% ± 0.5%", "[49.0%]"])
@pytest.mark.parametrize("value", [49, 52.3])
def test_a_value_that_is_in_per_cent_already_is_not_restated(literal, value):
    value = [value] if "[" in literal else value
    assert parse(literal).restated(value) is None
    assert "divide it by 100" in parse(literal).disagreement(value)


def test_an_amount_keeps_every_digit_of_a_long_integer():
    assert not parse(f"${2**53:,}").matches(2**53 + 1)
    assert parse("1,296×").restated(2**70) == f"{2**70:,}×"


def test_a_tie_may_be_rounded_either_way():
    for value, below, above in [(0.125, "0.12", "0.13"), (0.145, "0.14", "0.15"), (2.5, "2", "3")]:
        assert parse(below).matches(value)
        assert parse(above).matches(value)
    assert not parse("0.12").matches(0.12500001)


@pytest.mark.parametrize(
    ("literal", "value", "restated"),
    [
        ("48.0%", 0.49024, "49.0%"),
        ("1,000", 1234567, "1,234,567"),
        ("−0.25", -0.5, "−0.50"),
        ("−0.25", -0.001, "−0.001"),
        ("0.02", 0.0004, "0.0004"),
        ("0.02", 0.00096, "0.001"),
        ("0.02", 0.0, "0.00"),
        ("3", 0.26, "0.3"),
        ("2%", 0.0004, "0.04%"),
        ("0.02", 3.2e-12, "3e-12"),
        ("?", 1 / 6, "0.167"),
        ("?", 2.0, "2.00"),
        ("?", 99.97, "100"),
        ("?", 1296, "1,296"),
        ("?", 12345.6, "12,346"),
        ("?", -2.5e-7, "-2.50e-7"),
        ("?%", 1 / 6, "16.7%"),
        ("?", [[1, 0.5], [True, "a b"]], '[[1, 0.500], [True, "a b"]]'),
        ("[?, 2]", [0.25, 2], "[0.250, 2]"),
        ("?", "7", '"7"'),
        ("?", "odd", "odd"),
        ("?", "?", "?"),
        ("?", math.inf, "∞"),
        ("?", math.nan, None),
        ("?", None, None),
        ("1.0e-3", 9.99e-5, "1.0e-4"),
        ("3 × 10⁻⁶", 4.4e-12, "4 × 10⁻¹²"),
        (r"1.2 \times 10^{-3}", 25.0, r"2.5 \times 10^{1}"),
        ("[0.50, ⅓,  1]", [0.25, 1 / 3, 2], "[0.25, ⅓,  2]"),
        ("11×4", [12, 4], "12×4"),
        ("½", 0.75, "3/4"),
        ("2.28 ± 0.03", 2.401, "2.40 ± 0.03"),
        ("49.0% ± 0.5%", 0.4, "40.0% ± 0.5%"),
        ("12.0 ± 2.5%", 25.0, "25.0 ± 2.5%"),
        ("2.30 ± 1%", 2.3, "2.30 ± 1%"),
        ("2.30 ± 1%", 2.5, "2.50 ± 1%"),
        ("$1,200", 34567, "$34,567"),
        ("1.2 million", 3_456_789, "3.5 million"),
        ("Nine", 7, "Seven"),
        ("urgent", "broken", "broken"),
        ("urgent", "a`b", None),
        ("urgent", "0.5", None),
        ("less than 1e-15", 0.1, None),
        ("½", math.pi, None),
        ("0.5", math.nan, None),
    ],
)
def test_restating_keeps_the_style(literal, value, restated):
    assert parse(literal).restated(value) == restated


@pytest.mark.parametrize(
    ("text", "parts"),
    [
        ("0.50 <p[water]>", ("0.50", "p[water]")),
        ("< 1e-15 <gap>", ("< 1e-15", "gap")),
        ("True <a < b > c>", ("True", "a < b > c")),
        ("[<s>, <s>] <context>", ("[<s>, <s>]", "context")),
        ("3<len(x)>", ("3", "len(x)")),
    ],
)
def test_splitting_a_claim(text, parts):
    assert split_claim(text) == parts


@pytest.mark.parametrize("text", ["0.5", "<p>", "0.5 <p", ""])
def test_a_claim_needs_both_parts(text):
    with pytest.raises(ValueError, match="literal and then an expression"):
        split_claim(text)


@seeded
@given(numbers, st.integers(0, 6), st.sampled_from(["{:.{}f}", "{:,.{}f}", "{:.{}e}"]))
def test_what_python_formats_agrees(value, places, style):
    text = style.format(value, places)
    assert parse(text).matches(value)
    assert parse(text.replace("-", "−")).matches(value)


@seeded
@given(numbers, st.integers(0, 6), st.sampled_from([-2, 2]))
def test_two_off_in_the_last_digit_never_agrees(value, places, change):
    step = Decimal(10) ** -places
    assert not parse(f"{Decimal(value).quantize(step) + change * step:f}").matches(value)


@seeded
@given(st.integers(-(10**6), 10**6), st.integers(0, 4), st.floats(-3, 3))
def test_agreement_is_being_within_half_a_step(units, places, steps):
    literal = Decimal(units).scaleb(-places)
    value = float(literal) + steps * 10**-places
    if abs(abs(steps) - 0.5) > 1e-6:
        assert parse(f"{literal:f}").matches(value) == (abs(steps) < 0.5)
        assert parse(f"{literal:f}%").matches(value / 100) == (abs(steps) < 0.5)


@seeded
@given(st.sampled_from(["7", "0.500", "−1,000.0", "49.0%", "1.5e-7", "3.0 × 10⁻⁶"]), numbers)
def test_a_restated_numeral_agrees_and_is_settled(literal, value):
    restated = parse(literal).restated(value)
    assert parse(restated).matches(value)
    assert parse(restated).restated(value) == restated


@seeded
@given(st.lists(st.lists(st.integers(-9999, 9999), max_size=4), min_size=1, max_size=4))
def test_a_printed_list_agrees_only_with_itself(rows):
    assert parse(str(rows)).matches(rows)
    assert not parse(str(rows)).matches([*rows, []])
    assert not parse(str(rows)).matches([[*rows[0], 1], *rows[1:]])


@seeded
@given(
    st.text("0123456789.,-−+e%/±×⁻⁶^{}[]() <⅓\\\"'ab", max_size=14),
    st.recursive(
        st.floats() | st.integers() | st.booleans() | st.text(max_size=3), st.lists, max_leaves=8
    ),
)
def test_any_text_gives_a_verdict_and_a_report(text, value):
    literal = parse(text)
    assert literal.matches(value) or literal.disagreement(value).startswith(f"stated {text}")
