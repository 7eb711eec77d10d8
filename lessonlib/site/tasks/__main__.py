"""Proves the tasks of some pages, as the build does, without running the pages."""

import argparse
import sys
from pathlib import Path

from lessonlib.site.tasks.blocks import TaskError
from lessonlib.site.tasks.pages import tasks_in
from lessonlib.site.tasks.proof import prove


def main(arguments: list[str] | None = None) -> int:
    parser = argparse.ArgumentParser(prog="python -m lessonlib.site.tasks", description=__doc__)
    parser.add_argument("pages", nargs="+", type=Path, metavar="PAGE.md")
    status = 0
    for page in parser.parse_args(arguments).pages:
        try:
            tasks = list(tasks_in(page.read_text(encoding="utf-8-sig")))
        except (OSError, UnicodeError) as error:
            parser.error(f"cannot read {page}: {error}")
        if not tasks:
            print(f"{page}: no tasks")
        for task in tasks:
            try:
                verdict = f"{len(prove(task.code))} checks, proved"
            except TaskError as error:
                verdict, status = f"FAILED: {error}", 1
            print(f"{page}:{task.line}: {task.title}: {verdict}")
    return status


if __name__ == "__main__":
    sys.exit(main())
