"""How a text is cut into sequences, the stretches that a model reads from start to end."""

import re
import unicodedata
from collections.abc import Iterable, Iterator
from functools import partial
from itertools import groupby, pairwise
from typing import Literal, TypeAlias

from lessonlib.tokenizers import MAX_SIZE, MIN_SIZE

#: ``"word"``, ``"char"``, or byte-pair tokens: ``"bpe2048"`` if learned, and ``"bpe"`` if given.
Unit: TypeAlias = str
#: Whether each line is a sequence, or context runs on past the end of a line.
Read: TypeAlias = Literal["lines", "whole"]

compose = partial(unicodedata.normalize, "NFC")

_ENOUGH_TO_JUDGE, _WRAPPING_WIDTHS = 200_000, range(35, 161)
_SENTENCE_ENDS = tuple('.!?"”。')
# So many passages, of so many characters, are looked for to tell whether two texts overlap.
_N_PROBES, _PROBE = 40, 80


def tokenize(line: str, unit: Unit = "word") -> list[str]:
    """Split a line into words or characters, keeping case.

    Runs of white space count as one space, and accents are composed.

    >>> tokenize(" the  bug ")
    ['the', 'bug']
    >>> tokenize(" a  b ", "char")
    ['a', ' ', 'b']
    """
    if unit not in ("word", "char"):
        raise ValueError(f"unit must be 'word' or 'char', got {unit!r}")
    words = compose(line).split()
    return words if unit == "word" else list(" ".join(words))


def normalize(text: str) -> str:
    r"""Undo what depends on how a file was saved: line ends, byte-order marks and accents.

    >>> normalize("\ufeffcafe\u0301 \r\n")
    'café \n'
    """
    return compose(unify_lines(text))


def unify_lines(text: str) -> str:
    # Files that were joined end to end have byte-order marks in the middle too.
    return text.replace("\ufeff", "").replace("\r\n", "\n").replace("\r", "\n")


def sequences(texts: Iterable[str], unit: Unit, read: Read) -> Iterator[str]:
    r"""The lines of the texts; or, read whole, their paragraphs for words, and else themselves.

    >>> list(sequences(["a\nb\n\nc"], "word", "whole"))
    ['a b', 'c']
    """
    for text in map(normalize, texts):
        if read == "lines":
            yield from text.splitlines()
        elif unit == "word":
            runs = groupby(text.splitlines(), key=lambda line: bool(line.strip()))
            yield from (" ".join(lines) for has_words, lines in runs if has_words)
        else:
            yield text


def tidy(lines: Iterable[str]) -> list[str]:
    """The lines that are not blank, with the characters that `tokenize` finds in them."""
    return [" ".join(words) for words in map(tokenize, lines) if words]


def looks_wrapped(text: str) -> bool:
    """Whether many lines stop in mid-sentence, at one width, where the next word would not fit."""
    lines = [line.rstrip() for line in text[:_ENOUGH_TO_JUDGE].splitlines()]
    lengths = sorted(len(line) for line in lines if line)
    # A few longer lines, such as addresses, do not set the width.
    width = lengths[len(lengths) * 9 // 10] if lengths else 0
    broken = sum(
        len(line) <= width < len(f"{line} {following.split()[0]}") + width // 10
        for line, following in pairwise(lines)
        if following and not line.endswith(_SENTENCE_ENDS)
    )
    return width in _WRAPPING_WIDTHS and broken >= max(3, len(lengths) / 3)


def usual_reading(unit: Unit) -> Read:
    return "lines" if unit == "word" else "whole"


def check_read(read: object) -> None:
    if read not in ("lines", "whole"):
        raise ValueError(f"read must be 'lines' or 'whole', got {read!r}")


def bpe_size(unit: Unit) -> int | None:
    """The size that a unit such as ``"bpe2048"`` names, or None for words and characters."""
    if unit in ("word", "char"):
        return None
    named = re.fullmatch("bpe([1-9][0-9]{0,9})", unit) if isinstance(unit, str) else None
    if named is None or not MIN_SIZE <= int(named[1]) <= MAX_SIZE:
        raise ValueError(
            f"unit must be 'word', 'char', or 'bpe' with a size from {MIN_SIZE} to {MAX_SIZE}, "
            f"as in 'bpe2048', got {unit!r}"
        )
    return int(named[1])


def overlap(some: Iterable[str], others: Iterable[str]) -> bool:
    """Whether most of either group of texts is found in the other, whatever their white space."""
    a, b = (" ".join(normalize("\n".join(texts)).split()) for texts in (some, others))

    def is_mostly_in(part: str, whole: str) -> bool:
        starts = range(0, max(1, len(part) - _PROBE), len(part) // _N_PROBES + 1)
        return 2 * sum(part[start : start + _PROBE] in whole for start in starts) > len(starts)

    return bool(a and b) and (is_mostly_in(a, b) or is_mostly_in(b, a))
