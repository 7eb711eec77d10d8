"""What takes the place of a published value that the reader's run disagrees with."""

import re
from typing import Any

from lessonlib.stated import Bound, Claim, Verdict, parse

_LONGEST = 80
_SIGNS = {r"\%": "%", r"\$": "$", r"\times": "×", r"\infty": "∞", r"\,": " "}
_RAISED = str.maketrans("0123456789-−+", "⁰¹²³⁴⁵⁶⁷⁸⁹⁻⁻⁺")
_TOLERANCE = re.compile(r"\s*(?:±|\+/-|\\pm)(?:[^,\])]|,(?=\d))+")


def new_value(claim: Claim, verdict: Verdict) -> dict[str, str]:
    """A bound or a comparison is "refuted". Any other value has "changed", and keeps its style."""
    literal, value = parse(claim.literal), verdict.value
    # Whole numbers are usually exact, so 6.5 must not take the place of one as 6.
    looks_exact = re.fullmatch(r"[-−\d\s,\[\]]+", claim.literal) and _has_fraction(value)
    if verdict.restated is not None and not looks_exact and not isinstance(value, bool):
        # The tolerance was measured for the published code, and not for the reader's.
        return {"state": "changed", "text": _without_tex(_TOLERANCE.sub("", verdict.restated))}
    # Rounded too far, a value would seem to keep the bound that it breaks.
    percentage, digits = "%" in claim.literal, 3
    while (
        isinstance(value, float) and digits < 17 and literal.matches(float(f"{value:.{digits}g}"))
    ):
        digits += 1
    text = _rounded(value, percentage, digits)
    items = [item for _, item in getattr(literal, "items", ())]
    is_claim = isinstance(value, bool) or any(isinstance(x, Bound) for x in (literal, *items))
    text = text if len(text) <= _LONGEST else f"{text[:_LONGEST]}…"
    return {"state": "refuted" if is_claim else "changed", "text": text}


def _has_fraction(value: Any) -> bool:
    if isinstance(value, list):
        return any(map(_has_fraction, value))
    return isinstance(value, float) and abs(value) < 100 and abs(value - round(value)) > 1e-6


def _rounded(value: Any, percentage: bool, digits: int) -> str:
    if isinstance(value, list):
        return f"[{', '.join(_rounded(item, percentage, digits) for item in value[:_LONGEST])}]"
    if isinstance(value, bool) or not isinstance(value, int | float):
        return str(value)
    number = value * 100 if percentage else value
    is_whole = isinstance(number, int) or 10 ** (digits - 1) <= abs(number) < 1e12
    text = f"{round(number):,}" if is_whole else f"{number:.{digits}g}"
    return text.replace("-", "−") + "%" * percentage


def _without_tex(literal: str) -> str:
    literal = re.sub(r"\\[dt]?frac\{(\d+)\}\{(\d+)\}", r"\1/\2", literal.replace("{,}", ","))
    literal = re.sub(r"\^\{?([-−+]?\d+)\}?", lambda found: found[1].translate(_RAISED), literal)
    for command, sign in _SIGNS.items():
        literal = literal.replace(command, sign)
    return literal
