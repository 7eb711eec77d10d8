"""A user's data, from a file or a list, as texts or as conversations."""

import json
import os
import re
import unicodedata
from collections.abc import Sequence
from pathlib import PurePath
from typing import NamedTuple

from lessonlib._reading import read_text, shown
from lessonlib._writing import FilePath
from lessonlib.pretrained.template import Message

_ROLES = ("system", "user", "assistant")
_FORM = (
    '{"messages": [{"role": "user", "content": "..."}, {"role": "assistant", "content": "..."}]}'
)
_LOOKS_LIKE_JSON = re.compile(r'\A[\s\[]*\{\s*"|^\s*\{\s*["\'“]?messages\b', re.MULTILINE)
_LINE_END = re.compile(r"\r\n?")


class Data(NamedTuple):
    """Either `texts` or `conversations` is empty."""

    #: What a message calls it: the file's name, "standard input" or "the list".
    name: str
    #: Documents: one for a plain text file, and one for each row of ``text``.
    texts: list[str]
    #: Each under its place, such as "line 3" or "row 3".
    conversations: dict[str, list[Message]]


def read_data(source: FilePath | Sequence[object], encoding: str | None = None) -> Data:
    """The data in a file, in standard input for ``-``, or in a list of rows."""
    if isinstance(source, str | os.PathLike):
        name, text = shown(os.fspath(source)), read_text(os.fspath(source), encoding)
        text = _LINE_END.sub("\n", text.replace("\ufeff", ""))
        is_json = PurePath(name).suffix.lower() in (".jsonl", ".ndjson", ".json")
        if not (is_json or _LOOKS_LIKE_JSON.search(text)):
            return Data(name, [_document(text)], {})
        lines = {f"line {n}": s.strip() for n, s in enumerate(text.split("\n"), 1) if s.strip()}
    else:
        name = "the list"
        if not source:
            raise ValueError("the list is empty")
        if all(isinstance(row, str) for row in source):
            return Data(name, [_document(str(row)) for row in source], {})
        lines = {f"row {n}": json.dumps(_record(row)) for n, row in enumerate(source, 1)}
    conversations = {}
    for place, line in lines.items():
        try:
            conversations[place] = _conversation(line)
        except ValueError as error:
            raise ValueError(f"{name}, {place}: {error}") from error
    return Data(name, [], conversations)


def _document(text: str) -> str:
    return unicodedata.normalize("NFC", text.rstrip()) + "\n"


def _record(row: object) -> object:
    match row:
        case [str(question), str(answer)]:
            turns = [("user", question), ("assistant", answer)]
            return {"messages": [{"role": role, "content": text} for role, text in turns]}
        case [*messages]:
            return {"messages": messages}
    return row


def _conversation(line: str) -> list[Message]:
    try:
        record = json.loads(line)
    except (json.JSONDecodeError, RecursionError) as error:
        why = (
            f"{error.msg}: column {error.colno}"
            if isinstance(error, json.JSONDecodeError)
            else error
        )
        raise ValueError(
            f"it is not JSON ({why}); write each conversation on one line, as {_FORM}"
        ) from error
    if not isinstance(record, dict) or not isinstance(messages := record.get("messages"), list):
        raise ValueError(
            f'it has no list of "messages"; write each conversation on one line, as {_FORM}'
        )
    for number, message in enumerate(messages, start=1):
        if fault := _fault_of(message):
            raise ValueError(f"message {number} {fault}")
    roles = [message["role"] for message in messages]
    if roles[-1:] != ["assistant"]:
        raise ValueError("it must end with an answer, in a message whose role is 'assistant'")
    if "user" not in roles[: roles.index("assistant")]:
        raise ValueError("its first answer must follow a message whose role is 'user'")
    return [m | {"content": unicodedata.normalize("NFC", m["content"])} for m in messages]


def _fault_of(message: object) -> str | None:
    if not isinstance(message, dict) or message.keys() != {"role", "content"}:
        found = list(message) if isinstance(message, dict) else message
        return f'must have the keys "role" and "content" and no other, got {found!r:.80}'
    role, content = message["role"], message["content"]
    if role not in _ROLES:
        return f"has the role {role!r:.40}, which is none of {', '.join(_ROLES)}"
    if not isinstance(content, str):
        return f"must have text as its content, got {content!r:.40}"
    return "is an empty answer" if role == "assistant" and not content.strip() else None
