"""What happens when a cell misbehaves, and what a well-behaved one shows."""

import json
import re
import subprocess
import sys

import psutil
import pytest
from bs4 import BeautifulSoup

from tests.building import FRONT, Project, cell, expect, line_of

CLAIM = "{stated}`1 <1 + 0>`\n\n"
NEVER_ENDS = """import os, pathlib
pathlib.Path("../kernel.pid").write_text(str(os.getpid()))
while True:
    pass"""
WARNING = "import warnings; warnings.warn('care' + 'ful')"
WORDS = "print(set('one two three four five six seven eight nine ten'.split()))"
CHUNKS = """import pandas, tempfile
pandas.DataFrame({"n": range(100_000)}).to_csv("rows.csv")
rows = pandas.read_csv("rows.csv", chunksize=50_000)
plain, out = tempfile.TemporaryFile(buffering=0), open("out", "w")
plain.write(bytes(range(3))), plain.seek(0), out.write("x");"""
LABELLED = "for label in 'ab':\n    print(label)\n    plt.plot([1, 2])\n    plt.show()"


def with_front(line):
    return FRONT.replace("---\n#", f"{line}\n---\n#")


def with_options(options):
    return with_front(f"mystnb: {{{options}}}")


PAGES = {
    "raises": FRONT + cell("x = 1\n1/0", "hide-input") + CLAIM + cell("print(2)") + expect("2"),
    "tags": FRONT
    + cell("print('before')\n1/0", "raises-exception")
    + expect("before\nZeroDivisionError: division by zero")
    + cell(WARNING, "remove-stderr")
    + cell("n = 7", "remove-cell")
    + "{stated}`7 <n>`",
    "options": with_options("execution_allow_errors: true, output_stderr: remove")
    + cell(WARNING)
    + cell("1/0")
    + CLAIM,
    "own_settings": with_front(
        "mystnb: {execution_in_temp: true}\nmyst: {enable_extensions: [deflist]}"
    )
    + "{stated}`[] <__import__('os').listdir()>`\n\n"
    + "Term\n: One\n\n    It is {stated}`1 <1 + 0>`.\n",
    "draws": FRONT
    + cell(
        "import random, numpy as np\nrng = np.random.default_rng(0)\nrandom.seed(0)\nxs = [1, 2]"
    )
    + "{stated}`0.64 <rng.random()>` {stated}`0.27 <rng.random()>` {stated}`2 <xs.pop()>` "
    + "{stated}`0.84 <random.random()>`\n\n"
    + cell("print(rng.random(), random.random(), xs)")
    + expect("0.64 0.84 [1, 2]")
    + cell(CHUNKS)
    + "{stated}`50,000 <len(next(rows))>` {stated}`[0, 1] <list(plain.read(2))>` "
    + "{stated}`1 <out.tell()>`\n\n"
    + cell("out.close()\nprint(sum(map(len, rows)), len(plain.read()), len(open('out').read()))")
    + expect("100000 3 1")
    + cell("import concurrent.futures as f\npool = f.ThreadPoolExecutor(1)\npool.submit(int);")
    + "{stated}`3 <pool.submit(int, '3').result()>`",
    "shows": FRONT
    + "Glued below: {glue:text}`later`.\n\n"
    + cell("import dataclasses\n@dataclasses.dataclass\nclass Text:\n    n: int\nText(1)")
    + expect("Text(n=1)")
    + cell("print('01' * 2500)")
    + expect("01" * 2500)
    + cell("shown = display('first draft', display_id=True)")
    + cell("from myst_nb import glue\nglue('later', 'last', False)\nshown.update('final draft')"),
    "exits": FRONT + cell("import os; os._exit(0)") + CLAIM,
    "hangs": with_options("execution_timeout: 2") + cell(NEVER_ENDS) + CLAIM,
    "plots": FRONT
    + cell("from matplotlib import pyplot as plt\nax = plt.subplots()[1]\nax.set_title('A')")
    + cell("plt.plot([1, 2])")
    + cell("plt.subplots()[1].set_ylim(0, 77)")
    + cell("plt.hist([1, 2])")
    + cell(LABELLED)
    + CLAIM,
    "scalars": FRONT
    + cell("import numpy as np\nhalf = np.float64(1 / 2)\nprint([half])\nhalf")
    + expect("[0.50]\n0.50")
    + "{stated}`0.50 <half>` {stated}`0.3 <0.1 + 0.2>` {stated}`⅓ <np.float32(1 / 3)>` "
    "{stated}`True <half < 1>` {stated}`3 <np.int8(3)>` {stated}`0.5 <np.array(half)>` "
    "{stated}`[[1, 0], [0, 1]] <np.eye(2)>` {stated}`a <np.str_('a')>` {eval}`half`\n",
    "faults": with_front("stated_depends_on: [dat.csv]")
    + cell(WARNING)
    + cell("steps = 800")
    + "{stated}`800 <steps>`\n\n"
    + cell("steps = 900", "remove-input", "remove-output")
    + "Still {stated}`800 <steps>`\n",
    "interpreter": with_front("kernelspec: {name: ours, display_name: Ours}")
    + cell(f"import sys\nassert sys.executable == {sys.executable!r}")
    + cell(WORDS)
    + expect(subprocess.getoutput(f'PYTHONHASHSEED=0 "{sys.executable}" -c "{WORDS}"'))
    + CLAIM,
    "elsewhere": with_front("kernelspec: {name: theirs, display_name: Theirs}") + cell("1") + CLAIM,
}

pytestmark = pytest.mark.xdist_group("cells")


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("cells"))
    for name, text in PAGES.items():
        project.write(f"{name}.md", text)
    other = {"argv": ["/no/such/python"], "display_name": "Other", "language": "python"}
    kernels = {"python3": other, "theirs": other, "ours": other | {"argv": [sys.executable]}}
    for name, kernel in kernels.items():
        project.write(f"../jupyter/kernels/{name}/kernel.json", json.dumps(kernel))
    (long := project.root / ("t" * 100)).mkdir()
    unhelpful = {"JUPYTER_PATH": project.root / "jupyter", "MPLBACKEND": "Agg", "TMPDIR": long}
    return project, project.build(env={name: str(value) for name, value in unhelpful.items()})


def test_an_exception_names_the_page_line_and_error(built):
    project, build = built
    assert build.status == 1
    assert build.on("raises.md") == [
        (line_of(PAGES["raises"], "1/0"), "the cell raised ZeroDivisionError: division by zero")
    ]
    assert 'class="stated"' not in project.html("raises")


def test_stderr_fails_and_is_not_shown(built):
    project, build = built
    assert build.on("faults.md")[1] == (7, "the cell wrote to stderr:")
    assert "UserWarning: careful" in build.log
    assert "UserWarning" not in project.html("faults")


@pytest.mark.parametrize("name", ["tags", "options"])
def test_an_error_that_is_allowed_is_shown_and_the_page_goes_on(built, name):
    project, build = built
    assert build.on(f"{name}.md") == []
    page = project.html(name)
    assert page.index("ZeroDivisionError") < page.index('class="stated"')
    assert "careful" not in page


@pytest.mark.parametrize("name", ["own_settings", "draws", "shows"])
def test_an_ordinary_page_passes(built, name):
    project, build = built
    assert f"{name}.md:" not in re.sub(".*Starting a kernel.*", "", build.log)
    assert "checked against its code" in project.html(name)


def test_what_a_later_cell_glues_or_updates_is_shown_above_it_after_one_run(built):
    project, build = built
    page = BeautifulSoup(project.html("shows"), "html.parser")
    assert page.select_one(".pasted-text").text == "last"
    assert page.select(".text_plain")[-1].text.strip() == "'final draft'"
    assert build.ran.count("shows") == 1


def test_a_dead_kernel_fails(built):
    assert built[1].on("exits.md") == [(7, "the cell killed the kernel")]


def test_a_cell_that_never_ends_times_out_and_leaves_no_kernel(built):
    project, build = built
    assert "timed out after 2 s" in build.on("hangs.md")[0][1]
    assert not psutil.pid_exists(int((project.root / "kernel.pid").read_text()))


def test_a_plotting_cell_shows_only_its_figure(built):
    page = built[0].html("plots")
    assert re.findall("<img|output stream", page) == ["<img"] * 4 + ["output stream", "<img"] * 2
    assert "text_plain" not in page


def test_numpy_values_pass_and_print_as_plain_numbers(built):
    project, build = built
    assert build.on("scalars.md") == []
    assert "8 values and 1 printed output" in project.html("scalars")
    assert "np.float64(" not in project.html("scalars")
    assert project.html("scalars").count("[0.5]") == 1
    assert "[0.50]" not in project.html("scalars")


def test_a_changed_setting_fails_the_prose_that_follows_it(built):
    line = line_of(PAGES["faults"], "Still")
    assert built[1].on("faults.md")[2:] == [(line, "stated 800, computed 900, from <steps>")]


def test_the_kernel_is_the_builds_own_python_with_a_fixed_hash_seed(built):
    assert built[1].on("interpreter.md") == []
    assert "1 value and 1 printed output" in built[0].html("interpreter")


def test_a_kernel_of_another_environment_is_refused_by_name(built):
    [(_, message)] = built[1].on("elsewhere.md")
    assert "names the kernel theirs, which runs /no/such/python" in message
    assert "elsewhere" not in built[1].ran


def test_a_listed_file_that_is_missing_fails(built):
    message = "stated_depends_on lists dat.csv, which matches no file"
    assert built[1].on("faults.md")[0] == (1, message)
