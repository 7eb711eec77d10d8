"""How a changed value is written. This needs no browser."""

import pytest

from lessonlib.site.running.browser.wording import new_value
from lessonlib.stated import Claim, Expressions, Record, Result, judge


@pytest.mark.parametrize(
    ("published", "value", "state", "shown"),
    [
        ("over 5%", -0.004, "refuted", "−0.4%"),
        ("at least 47.6%", 0, "refuted", "0%"),
        ("at most 49.6%", 0.49601, "refuted", "49.601%"),
        ("less than 2", 3, "refuted", "3"),
        ("more than 1,000", 999.96, "refuted", "1,000"),
        ("at least 1,000", 999.96, "refuted", "999.96"),
        ("between 0.2 and 0.4", 0.51, "refuted", "0.51"),
        (r"\le 3", 4, "refuted", "4"),
        ("under 5", float("nan"), "refuted", "nan"),
        ("[under 1, 2]", [3, 2], "refuted", "[3, 2]"),
        ("True", False, "refuted", "False"),
        ("2.09 ± 0.02", 2.514, "changed", "2.51"),
        (r"60\% \pm 3\%", 0.2, "changed", "20%"),
        ("[24,900 ± 1,000, 2.0 ± 0.1]", [30_000, 3], "changed", "[30,000, 3.0]"),
        ("3", 6.5, "changed", "6.5"),
        ("[4, 3]", [1.0, 6.5], "changed", "[1, 6.5]"),
        ("1,200", 1500.4, "changed", "1,500"),
        ("0.67", 2, "changed", "2.00"),
    ],
)
def test_a_bound_is_refuted_and_any_other_value_keeps_its_style(published, value, state, shown):
    claim = Claim(published, "x", 0)
    [verdict] = judge([claim], Record([Expressions(("x",))], [Result(answers=[{"value": value}])]))
    assert new_value(claim, verdict) == {"state": state, "text": shown}
