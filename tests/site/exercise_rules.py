"""What an exercise owes its reader: a field for each number, and a name for each near miss."""

import html
import json
import re

_ASKS_FOR_A_NUMBER = re.compile(
    r"\b(?:how (?:many|much|likely)|by what factor|what (?:share|probability|fraction)"
    r"|what (?:is|are) (?:the|its))\b[^?.]*\?",
    re.IGNORECASE,
)
_NUMBER = re.compile(r"(?<![\w.,/])([-−]?\d+(?:,\d{3})*(?:\.(\d+))?)(%?)(?![\w/]|\.\d)")


def exercise_faults(page):
    """Of each exercise on a built page, whose solution is the next one."""
    for exercise in page.select("div.exercise"):
        solution = exercise.find_next("details", class_="solution")
        keys = [json.loads(field["data-key"]) for field in exercise.select(".answer-field")]
        prose = _words(exercise.select("p:not(.admonition-title, .feedback)"))
        # The point in a decimal does not end a sentence.
        asked = _ASKS_FOR_A_NUMBER.findall(re.sub(r"\.(?=\S)", "", prose))
        if len(asked) > len(keys):
            yield f"{exercise['id']} needs an answer for each of: {' '.join(asked)}"
        shown = f"{prose} {_words(solution.select('p, .output'))}"
        for text in dict.fromkeys(n[0] for n in _NUMBER.finditer(shown) if _misleads(n, keys)):
            yield (
                f"{exercise['id']}: a reader who types {text}, which the exercise or its solution "
                "shows, would be told to keep more digits; say what it is in the answer's :others:"
            )


def _words(elements):
    """MathML has no spaces, so the numbers of a formula are kept apart."""
    markup = re.sub(r"</?mn\b[^>]*>", " ", " ".join(map(str, elements)))
    return " ".join(html.unescape(re.sub(r"<[^>]*>", "", markup)).split())


def _misleads(number, keys):
    scale = 0.01 if number[3] else 1
    value = float(number[1].replace("−", "-").replace(",", "")) * scale
    half_step = 0.5001 * 10 ** -len(number[2] or "") * scale
    known = [other for key in keys for other in (key["value"], *key["others"].values())]
    if any(abs(value - other) <= half_step for other in known):
        return False
    is_right = any(key["right"][0] <= value <= key["right"][1] for key in keys)
    return not is_right and any(key["near"][0][0] <= value <= key["near"][0][1] for key in keys)
