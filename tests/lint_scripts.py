"""ESLint and ``tsc --checkJs`` over the JavaScript under lessonlib/site."""

import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from lessonlib.site.fetching import PINS, ToolError, in_ci, node_modules
from lessonlib.site.places import CONF

CHECKS = (
    ["eslint", "--max-warnings=0", "--config=conf/eslint.config.js", "lessonlib/site"],
    ["tsc", "--project", "conf"],
)


def main() -> int:
    try:
        if shutil.which("npm") is None:
            raise ToolError("npm is not on PATH")
        packages = node_modules(dev=True)
    except ToolError as error:
        print(f"The JavaScript was not checked: {error}.", file=sys.stderr)
        return int(in_ci())
    # Both tools look for packages above the file that they read, so they read a copy put there.
    with tempfile.TemporaryDirectory(dir=packages.parent) as scratch:
        shutil.copytree(CONF.parent / "lessonlib" / "site", Path(scratch, "lessonlib", "site"))
        Path(scratch, "conf").mkdir()
        for path in (*PINS, CONF / "eslint.config.js", CONF / "tsconfig.json"):
            shutil.copy(path, Path(scratch, "conf"))
        status = 0
        for tool, *arguments in CHECKS:
            command = [str(packages / ".bin" / tool), *arguments]
            done = subprocess.run(command, cwd=scratch, stdout=subprocess.PIPE, text=True)
            print(done.stdout.replace(f"{scratch}/", ""), end="")
            status |= done.returncode != 0
    return status


if __name__ == "__main__":
    sys.exit(main())
