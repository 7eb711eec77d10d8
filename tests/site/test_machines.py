"""Setting up on the Pythons and the systems that people have."""

import re
import shutil
import sys
from importlib.metadata import distribution

import pytest
import yaml
from packaging.requirements import Requirement
from packaging.specifiers import SpecifierSet
from packaging.utils import canonicalize_name

from tests.building import ROOT, run

OLDEST, NEWEST = re.search(
    r"Python (3\.\d+) to (3\.\d+)", (ROOT / "README.md").read_text()
).groups()
PINS = {
    canonicalize_name(name): version
    for name, version in re.findall(
        r"(?m)^(\S+)==(\S+)", (ROOT / "conf/requirements.txt").read_text()
    )
}


@pytest.mark.parametrize("python", [f"{OLDEST}.0", f"{NEWEST}.0", f"{NEWEST}.99"])
def test_the_pins_admit_this_python_and_hold_all_that_they_need_on_it(python):
    markers = {"python_full_version": python, "python_version": python.rpartition(".")[0]}
    for package in map(distribution, PINS):
        assert python in SpecifierSet(package.metadata.get("Requires-Python", "")), package.name
        for need in map(Requirement, package.requires or []):
            if not need.marker or need.marker.evaluate({**markers, "extra": ""}):
                pin = PINS.get(canonicalize_name(need.name))
                assert pin and need.specifier.contains(pin, prereleases=True), (package.name, need)


def program(folder, name, script):
    (folder / name).write_text(f"#!/bin/sh\n{script}\n")
    (folder / name).chmod(0o755)
    return folder / name


@pytest.mark.parametrize(
    ("version", "step", "allowed"),
    [(OLDEST, -1, False), (OLDEST, 0, True), (NEWEST, 0, True), (NEWEST, 1, False)],
)
def test_make_refuses_a_python_outside_the_readmes_range_at_once(version, step, allowed, tmp_path):
    shutil.copy(ROOT / "Makefile", tmp_path)
    pretend = f"import sys; sys.version_info = (3, {int(version[2:]) + step}, 0)"
    python = program(
        tmp_path, "python", f'[ "$1" = -c ] || exit 77\nexec "{sys.executable}" -c "{pretend}; $2"'
    )
    known = ["-o", "pyproject.toml", "-o", "conf/requirements.txt"]
    log = run("make", *known, "html", f"PYTHON={python}", cwd=tmp_path).log
    assert ("Error 77" in log) == allowed
    assert (f"Python {OLDEST} to {NEWEST} is needed" in log) != allowed


@pytest.mark.parametrize(
    "offered", ["firefox-esr webkit2gtk-driver", "firefox webkitgtk-webdriver", "firefox"]
)
def test_ci_installs_each_package_by_the_name_that_the_system_has(offered, tmp_path):
    for name in ("make", "chromium", "npm", "Xvfb", "python3"):
        program(tmp_path, name, f'echo {name} "$@"')
    for name in ("dirname", "env"):
        (tmp_path / name).symlink_to(shutil.which(name))
    program(tmp_path, "sudo", 'exec "$@"')
    program(tmp_path, "apt-get", 'echo apt-get "$@"')
    policy = f'case " {offered} " in *" $2 "*) v=1.0;; *) v="(none)";; esac; echo "  Candidate: $v"'
    program(tmp_path, "apt-cache", policy)
    result = run(shutil.which("bash"), ROOT / ".ci/run", cwd=tmp_path, env={"PATH": str(tmp_path)})
    if " " in offered:
        assert f"apt-get install -y -qq {offered}\n" in result.log
        assert (result.status, result.log.splitlines()[-1]) == (0, "make test-all")
    else:
        assert result.status == 1
        assert result.log.endswith("packages: webkitgtk-webdriver webkit2gtk-driver\n")


def test_the_workflows_pin_their_runner_and_test_both_ends_of_the_range():
    flows = {path.stem: yaml.safe_load(path.read_text()) for path in ROOT.glob(".github/*/*.yml")}
    for flow in flows.values():
        assert all(re.fullmatch(r"ubuntu-[\d.]+", job["runs-on"]) for job in flow["jobs"].values())
    assert flows["site"]["jobs"]["test"]["strategy"]["matrix"]["python"] == [OLDEST, NEWEST]
