"""Reading a user's text file."""

import sys
import warnings
from collections.abc import Iterable
from pathlib import Path

MAX_MEGABYTES = 64
STANDARD_INPUT = "-"
_BINARY_TABLES = (".xlsx", ".xls", ".ods", ".numbers", ".parquet", ".arrow")


class BlankError(ValueError):
    """An input holds nothing, or only white space."""


def read_text(source: str, encoding: str | None) -> str:
    """A file as it stands, or standard input for ``-``, without a byte-order mark at its start."""
    return read_texts([source], encoding)[0]


def read_texts(sources: Iterable[str], encoding: str | None) -> list[str]:
    """Each file's `read_text`. Some may be blank, as an ``__init__.py`` is, but not all."""
    sources, texts, room = list(sources), [], MAX_MEGABYTES * 1_000_000
    for source in sources:
        data = _read_bytes(source, room + 1)
        if (room := room - len(data)) < 0:
            raise ValueError(f"{shown(*sources)} is larger than the limit of {MAX_MEGABYTES} MB")
        texts.append(_decode(data, encoding, shown(source)).removeprefix("\ufeff"))
    if not any(text.replace("\ufeff", "").strip() for text in texts):
        raise BlankError(f"{shown(*sources)} is empty or blank")
    return texts


def shown(*sources: str) -> str:
    """What a message calls an input."""
    if len(sources) > 1:
        return f"the text of the {len(sources):,} files"
    return "standard input" if sources[0] == STANDARD_INPUT else sources[0]


def _read_bytes(source: str, most: int) -> bytes:
    try:
        if source == STANDARD_INPUT:
            return sys.stdin.buffer.read(most) if sys.stdin else b""
        with Path(source).open("rb") as file:
            return file.read(most)
    except OSError as error:
        raise OSError(f"cannot read {shown(source)}: {error.strerror}") from error


def _decode(data: bytes, named: str | None, path: str) -> str:
    encoding = detect_encoding(data) if named is None else named
    advice = "name its encoding, as in --encoding cp1252 or --encoding utf-16-le"
    if path.lower().endswith(_BINARY_TABLES):
        advice = f"{advice}; a {Path(path).suffix} table must first be saved as CSV or JSON"
    try:
        text = data.decode(encoding)
    except LookupError as error:
        raise ValueError(f"--encoding {encoding} is not a known text encoding") from error
    except UnicodeError as error:
        if named:
            raise ValueError(f"{path} does not fit --encoding {encoding}: {error}") from error
        raise ValueError(
            f"{path} is binary or damaged ({error}); if it is text, {advice}"
        ) from error
    if "\0" in text:
        raise ValueError(f"{path} looks binary, since it holds null bytes; if it is text, {advice}")
    if not (named or encoding.startswith(("utf", "ascii"))):
        warnings.warn(
            f"{path} was read as {encoding}; if that is wrong, name its encoding. "
            "If it should be UTF-8, --encoding utf-8 says where it is not",
            stacklevel=1,
        )
    return text


def detect_encoding(data: bytes) -> str:
    import chardet

    # The two that are left out are escapes within ASCII, which a plain text can hold by chance.
    found = chardet.detect(
        data,
        max_bytes=len(data) + 1,
        exclude_encodings=["utf-7", "hz"],
        prefer_superset=False,
        compat_names=False,
    )
    # It names nothing for a text with many control codes, such as a terminal's log.
    return found["encoding"] or "utf-8"
