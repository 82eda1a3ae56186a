"""The package works away from the checkout. Its dependencies come from this environment."""

import os
import shutil
import subprocess
import sys
import tomllib
from importlib.metadata import distribution
from pathlib import Path

import pytest
from packaging.requirements import Requirement

from tests.factories import simulated, write_corpus

ROOT = Path(__file__).parents[1]
PIP = [sys.executable, "-m", "pip", "install", "--no-deps", "--no-build-isolation", "--target"]


def succeed(*command, **options):
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done


def from_wheel(folder, project=""):
    build = [sys.executable, "-m", "build", "--no-isolation", "--outdir", folder / "dist"]
    succeed(*build, ROOT / project)
    return next((folder / "dist").glob("*.whl"))


def from_git(folder, project=""):
    if not (ROOT / ".git").exists() or not shutil.which("git"):
        pytest.skip("needs a git checkout")
    return f"git+{ROOT.as_uri()}" + f"#subdirectory={project}" * bool(project)


@pytest.mark.parametrize("source", [from_wheel, from_git])
def test_an_installed_copy_trains_sweeps_and_attributes(tmp_path, source):
    site, empty = tmp_path / "site", tmp_path / "empty"
    succeed(*PIP, site, source(tmp_path))
    logs = write_corpus(empty / "logs", simulated(8))
    options = {"cwd": empty, "env": os.environ | {"PYTHONPATH": str(site)}}
    where = "from stepfinder.paths import shipped_dir; print(shipped_dir('sweeps'))"
    found = succeed(sys.executable, "-c", where, **options).stdout.strip()
    assert found == str(site / "stepfinder/sweeps")
    assert list(site.glob("hydra_plugins/*/*.py"))
    assert list(site.glob("stepfinder/llm/templates/*.j2"))

    stepfinder, data = site / "bin/stepfinder", f"data.train={logs}"
    succeed(stepfinder, "train", data, "output_dir=mine", **options)
    succeed(stepfinder, "attribute", logs, "--model", "mine", **options)
    succeed(stepfinder, "attribute", logs / "0.json", "--html", "page.html", **options)
    study = ["model=signals", "model.linear.expectation=0,0.3", "seeds=[0]", "folds=2"]
    succeed(stepfinder, "sweep", data, *study, "output_dir=study", **options)
    assert (empty / "study/report.html").exists()


def project(folder):
    return tomllib.loads((ROOT / folder / "pyproject.toml").read_text())["project"]


def test_slim_asks_for_nothing_that_the_full_package_does_not():
    slim, full = project("slim"), project("")
    assert set(slim["dependencies"]) < set(full["dependencies"])
    assert slim["optional-dependencies"].items() < full["optional-dependencies"].items()


def link_in(requirements, site):
    """Link these installed packages and theirs into `site`, and give each one's size."""
    sizes = {}
    for wanted in map(Requirement, requirements):
        if wanted.marker is None or wanted.marker.evaluate({"extra": ""}):
            package = distribution(wanted.name)
            for top in {file.parts[0] for file in package.files} - {"..", "__pycache__"}:
                if not (site / top).exists():
                    (site / top).symlink_to(package.locate_file(top))
            files = (file.locate() for file in package.files)
            sizes[package.name] = sum(file.stat().st_size for file in files if file.exists())
            sizes |= link_in(package.requires or [], site)
    return sizes


@pytest.mark.parametrize("source", [from_wheel, from_git])
def test_slim_is_small_and_runs_with_its_own_dependencies_alone(tmp_path, source, small_model):
    site = tmp_path / "site"
    succeed(*PIP, site, source(tmp_path, "slim"))
    assert sum(link_in(project("slim")["dependencies"], site).values()) < 130e6
    log = shutil.copy(ROOT / "examples/failed_run.json", tmp_path)
    options = {"cwd": tmp_path, "env": os.environ | {"PYTHONPATH": str(site)}}
    stepfinder = [sys.executable, "-S", "-m", "stepfinder"]
    assert "ignored_error" in succeed(*stepfinder, "attribute", log, **options).stdout
    succeed(*stepfinder, "triage", log, "--html", "a.html", "--junit", "a.xml", **options)
    succeed(*stepfinder, "convert", log, **options)
    for command in (["train"], ["report", "."], ["attribute", log, "--model", small_model]):
        done = subprocess.run([*stepfinder, *command], capture_output=True, text=True, **options)
        assert (done.returncode, "needs the full install" in done.stderr) == (2, True), done.stderr
