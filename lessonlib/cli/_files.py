"""Keeping a command from writing over what it reads."""

import os
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from lessonlib._reading import STANDARD_INPUT


def refuse_overwriting(option: str, output: Path, inputs: Iterable[str]) -> None:
    for source in inputs:
        with suppress(OSError):
            found = os.fstat(0) if source == STANDARD_INPUT else Path(source).stat()
            if os.path.samestat(found, output.stat()):
                raise ValueError(f"{option} {output} would overwrite an input; choose another name")
