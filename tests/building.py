"""Running Sphinx as a user would, and reading what it reports."""

import multiprocessing
import os
import re
import shutil
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

from sphinx.application import builtin_extensions

ROOT = Path(__file__).parents[1]
FRONT = "---\nfile_format: mystnb\n---\n# Page\n\n"
_SLOW_IMPORTS = [
    *builtin_extensions,
    *(
        "sphinx.cmd.build",
        "sphinx.ext.autodoc",
        "myst_nb.sphinx_ext",
        "myst_parser.sphinx_ext.main",
    ),
    *("doctest", "filelock", "psutil", "numpy", "furo", "sphinx_design", "ziamath"),
]


def cell(code, *tags):
    options = f":tags: [{', '.join(tags)}]\n" if tags else ""
    return f"```{{code-cell}}\n{options}{code}\n```\n\n"


def expect(text):
    return f"```{{expect}}\n{text}\n```\n\n"


def line_of(text, fragment):
    return text[: text.index(fragment)].count("\n") + 1


@dataclass
class Build:
    status: int
    log: str

    @property
    def errors(self):
        """(file name, line, first line of the message) for each failure."""
        found = re.findall(r"^(.+?):(\d+): ERROR: (.*)$", self.log, re.MULTILINE)
        return [(Path(path).name, int(line), message) for path, line, message in found]

    def on(self, name):
        return [(line, message) for file, line, message in self.errors if file == name]

    @property
    def ran(self):
        """The pages that started a kernel."""
        return sorted(re.findall(r"([\w-]+)\.(?:md|ipynb): Starting a kernel", self.log))


def _variables(env):
    # Settings of an outer make or pytest must not leak into the command under test.
    inherited = {k: v for k, v in os.environ.items() if not k.startswith(("MAKE", "PYTEST_"))}
    return {**inherited, "NO_COLOR": "1", **(env or {})}


def run(*command, cwd, env=None):
    done = subprocess.run(
        list(map(str, command)),
        cwd=cwd,
        env=_variables(env),
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        encoding="utf-8",
        timeout=1800,
    )
    return Build(done.returncode, done.stdout)


def sphinx(*arguments, cwd, env=None):
    """As ``python -m sphinx``, in a copy of a process that has done the slow imports already."""
    server = multiprocessing.get_context("forkserver")
    server.set_forkserver_preload(_SLOW_IMPORTS)
    with tempfile.NamedTemporaryFile("r", encoding="utf-8") as log:
        job = list(map(str, arguments)), os.fspath(cwd), _variables(env), log.name
        (process := server.Process(target=_be_sphinx, args=job)).start()
        process.join(1800)
        process.kill()
        return Build(process.exitcode, log.read())


def _be_sphinx(arguments, cwd, env, log):
    from sphinx.cmd.build import main

    os.environ.clear()
    os.environ.update(env)
    os.chdir(cwd)
    # As for `python -m`, a copy of lessonlib in that folder comes before the installed one.
    sys.path[:0] = [cwd, *filter(None, env.get("PYTHONPATH", "").split(os.pathsep))]
    tempfile.tempdir = None
    for stream in (1, 2):
        os.dup2(os.open(log, os.O_WRONLY | os.O_APPEND), stream)
    sys.exit(main(arguments))


def copy_checkout(target):
    """A copy of the sources whose Makefile uses this environment, and the copy's own lessonlib."""
    for name in ("conf", "docs", "lessonlib"):
        shutil.copytree(ROOT / name, target / name, ignore=shutil.ignore_patterns("__pycache__"))
    shutil.copy(ROOT / "Makefile", target)
    shutil.copy(ROOT / "pyproject.toml", target)
    (target / ".venv").mkdir()
    (target / ".venv" / "ready").write_text(f"{target.resolve()}\n")
    return target


def make_command(checkout, *arguments):
    return ["make", *arguments, f'PY=PYTHONPATH="{checkout}" "{sys.executable}"']


def make(checkout, *arguments):
    return run(*make_command(checkout, *arguments), cwd=checkout)


class Project:
    def __init__(self, root):
        self.root = root
        self.docs = root / "docs"
        self.configure()
        self.write("index.md", "# Home\n\n```{toctree}\n:glob:\n*\n```\n")

    def configure(self, **settings):
        settings = {
            "extensions": ["myst_nb", "lessonlib.sphinxext"],
            "myst_enable_extensions": ["colon_fence", "dollarmath", "substitution"],
            **settings,
        }
        self.write("conf.py", "".join(f"{name} = {value!r}\n" for name, value in settings.items()))

    def write(self, name, text):
        path = self.docs / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(text if isinstance(text, bytes) else text.encode())
        return path

    def build(self, *options, builder="html", env=None):
        places = ["-d", "_build/doctrees", "docs", f"_build/{builder}"]
        return sphinx("-b", builder, *options, *places, cwd=self.root, env=env)

    def html(self, name):
        return (self.root / "_build" / "html" / f"{name}.html").read_text(encoding="utf-8")
