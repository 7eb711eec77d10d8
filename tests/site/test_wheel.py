"""The wheel, installed in an empty environment outside the checkout."""

import json
import re
import sys
import zipfile
from importlib.metadata import distributions

import pytest

from lessonlib.site.fetching import cache_folder
from tests.building import ROOT, run
from tests.environments import add_packages, environment_with, packages_of


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    folder = tmp_path_factory.mktemp("wheel")
    build = run(sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", folder, cwd=ROOT)
    assert build.status == 0, build.log
    return next(folder.glob("*.whl"))


def install(wheel, folder, extra=""):
    """The `lessonlib` command of a new environment, with just what the wheel says it needs."""
    python = environment_with(folder)
    pip = [sys.executable, "-m", "pip", "--python", python]
    result = run(*pip, "install", "--no-deps", "--no-index", wheel, cwd=folder)
    assert result.status == 0, result.log
    [package] = distributions(name="lessonlib", path=[str(packages_of(folder))])
    add_packages(folder, package.requires, extra)
    return folder / "bin" / "lessonlib"


def files_in(folder):
    return {str(p.relative_to(folder)): p.read_bytes() for p in folder.rglob("*") if p.is_file()}


def test_the_base_package_works_and_says_what_the_site_needs(wheel, tmp_path):
    assert "lessonlib/py.typed" in zipfile.ZipFile(wheel).namelist()
    command = install(wheel, tmp_path / "env")
    (tmp_path / "text.txt").write_text("the cat sleeps\nthe dog sleeps\n" * 200)

    compared = run(command, "compare", "text.txt", "--model", "kn3", "--json", cwd=tmp_path)
    assert json.loads(compared.log)["models"][0]["name"] == "kn3"
    assert "sleeps" in run(command, "sample", "text.txt", cwd=tmp_path).log

    refused = run(command, "site", "out", cwd=tmp_path)
    assert refused.status == 1
    assert "[docs]" in refused.log
    assert len(refused.log.splitlines()) == 1
    assert not (tmp_path / "out").exists()


def test_the_wheel_holds_every_file_of_the_library_and_the_course(wheel):
    with zipfile.ZipFile(wheel) as archive:
        held = {
            name.removeprefix("lessonlib/_course/"): archive.read(name)
            for name in archive.namelist()
        }
    for folder in ("lessonlib", "docs", "conf"):
        sources = {f"{folder}/{name}": data for name, data in files_in(ROOT / folder).items()}
        sources = {name: data for name, data in sources.items() if "__pycache__" not in name}
        assert [name for name, data in sources.items() if held.get(name) != data] == []


@pytest.mark.slow
def test_the_docs_extra_builds_the_same_lessons_and_writes_only_there(wheel, site, tmp_path):
    command = install(wheel, tmp_path / "env", "docs")
    home, out = tmp_path / "home", tmp_path / "my site"
    home.mkdir()
    package = packages_of(tmp_path / "env") / "lessonlib"
    # The whole build has just run every lesson, so one stands for them here.
    with (package / "_course/conf/conf.py").open("a") as conf:
        conf.write('course_only = "01 reference"\n')
    installed = files_in(package)

    settings = {"HOME": str(home), "COURSE_CACHE": str(cache_folder())}
    build = run(command, "site", out, cwd=home, env=settings)
    assert build.status == 0, build.log
    assert files_in(package) == installed
    assert list(home.iterdir()) == []

    ours, theirs = files_in(site), files_in(out / "html")
    assert len(build.ran) == 1
    for name in build.ran:
        page = f"lessons/{name}.html"
        ours_read, theirs_read = (
            re.search(rb"(?s)<article.*</article>", s[page]) for s in (ours, theirs)
        )
        assert ours_read[0] == theirs_read[0], name
        plan = f"_static/running/pages/lessons/{name}.json"
        assert ours[plan] == theirs[plan], name
        assert ours[f"downloads/{name}.ipynb"] == theirs[f"downloads/{name}.ipynb"], name
    for place in (ROOT, tmp_path, sys.prefix, sys.base_prefix):
        path = f"{place}/".encode()
        assert [name for name, data in (*ours.items(), *theirs.items()) if path in data] == []
