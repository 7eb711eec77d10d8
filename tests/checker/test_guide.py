"""The examples in the authors' guide and the README do what they say."""

import json
import re

import pytest
from bs4 import BeautifulSoup

from lessonlib.site.tasks.pages import tasks_in
from lessonlib.site.tasks.proof import prove
from tests.building import ROOT
from tests.site.exercise_rules import exercise_faults
from tests.site.mutants import refuse_mutants


def snippets(path, language):
    text = (ROOT / path).read_text(encoding="utf-8")
    found = re.findall(r"^(`{3,})(\w*)\n(.*?)^\1$", text, re.MULTILINE | re.DOTALL)
    return [body for _, name, body in found if name == language]


def test_the_guides_and_the_readmes_pages_pass_or_fail_as_shown(project):
    [settings] = snippets("docs/contributing/authors.md", "python")
    *right, wrong = snippets("docs/contributing/authors.md", "markdown")
    [report] = snippets("docs/contributing/authors.md", "text")
    [readmes], [readmes_report] = snippets("README.md", "markdown"), snippets("README.md", "text")
    project.write("conf.py", settings)
    project.write("right.md", page := "\n".join(right))
    path = project.write("dice.md", f"{right[0]}\n{wrong}")
    project.write("readme.md", readmes)
    build = project.build()
    assert [name for name, *_ in build.errors] == ["dice.md", "readme.md"]
    assert "WARNING" not in build.log
    assert f"{page.count('stated')} values and 1 printed output" in project.html("right")
    assert report in build.log and readmes_report.replace("dice", "readme") in build.log

    matcher = json.loads((ROOT / ".github/stated-matcher.json").read_text())
    [pattern] = matcher["problemMatcher"][0]["pattern"]
    found, _ = re.finditer(pattern["regexp"], build.log, re.MULTILINE)
    assert found[pattern["file"]] == str(path)
    assert path.read_text().splitlines()[int(found[pattern["line"]]) - 1] == wrong.strip()
    assert found[pattern["message"]].startswith("stated 15.0%")


@pytest.mark.site
def test_the_lesson_to_copy_builds_with_its_entry_and_its_task_catches_every_mutant(project):
    [lesson] = snippets("docs/contributing/lessons.md", "markdown")
    [entry] = snippets("docs/contributing/lessons.md", "toml")
    project.write("lessons/20-odds.md", lesson)
    project.write("lessons/lessons.toml", entry)
    project.write("index.md", "# Home\n\n```{lesson-contents}\n```\n\n```{syllabus}\n```\n")
    build = project.build("-W", "-c", ROOT / "conf")
    assert build.status == 0, build.log
    assert "Checked 2 values and 1 output" in build.log and "Extras" in project.html("index")
    assert not list(exercise_faults(BeautifulSoup(project.html("lessons/20-odds"), "html.parser")))
    [task] = tasks_in(lesson)
    refuse_mutants(task.code, prove(task.code))
