"""An installed copy works away from the checkout. Its dependencies are this environment's, so nothing is downloaded."""

import shutil
import subprocess
import sys
import sysconfig
import venv
from pathlib import Path

import pytest

from tests.deployment.checkout import ROOT
from tests.support.stack import environment_with, run

OFFLINE = ("--no-deps", "--no-index", "--no-build-isolation", "--no-cache-dir", "--disable-pip-version-check")
CACHES = shutil.ignore_patterns("__pycache__")
MIGRATE = """
import jobdri_tasks
from jobdri_tasks.db import database, schema
db = database.Database("sqlite:///new.db")
schema.migrate(db)
assert schema.is_current(db)
print(jobdri_tasks.__path__[0])
"""


def succeed(*command, folder):
    finished = run(*command, folder=folder, environment=environment_with(), timeout=120)
    assert finished.returncode == 0, finished.stdout + finished.stderr
    return finished.stdout


def files_of(package):
    found = (path for path in package.rglob("*") if path.is_file() and "__pycache__" not in path.parts)
    return {path.relative_to(package) for path in found}


@pytest.fixture
def source(tmp_path):
    """A copy, so that a build leaves nothing in the checkout and finds nothing left by an earlier one."""
    source = tmp_path / "source"
    shutil.copytree(ROOT / "jobdri_tasks", source / "jobdri_tasks", ignore=CACHES)
    for name in (".gitignore", "README.md", "pyproject.toml", "setup.cfg"):
        shutil.copy(ROOT / name, source)
    return source


def wheel_of(source):
    succeed(sys.executable, "-m", "pip", "wheel", *OFFLINE, "--wheel-dir", "dist", ".", folder=source)
    return next(source.glob("dist/*.whl"))


def repository_of(source):
    for command in ("init", "add .", "-c user.name=Test -c user.email=test@example.com commit --no-gpg-sign -m Copy"):
        subprocess.run(["git", *command.split()], cwd=source, env=environment_with(), check=True, capture_output=True)
    return f"git+{source.as_uri()}"


@pytest.mark.parametrize("distribute", [wheel_of, repository_of], ids=["wheel", "git"])
def test_an_installed_copy_has_every_file_and_works_elsewhere(source, tmp_path, distribute):
    home = tmp_path / "venv"
    venv.create(home, symlinks=True)
    (site,) = home.glob("lib/*/site-packages")
    # A folder named here is searched, but its own `.pth` files, and so the editable install, are not followed.
    (site / "dependencies.pth").write_text(sysconfig.get_path("purelib"))
    python, expected = home / "bin/python", files_of(source / "jobdri_tasks")

    options = *OFFLINE, "--ignore-installed", "--no-compile"
    succeed(python, "-m", "pip", "install", *options, distribute(source), folder=tmp_path)
    shutil.rmtree(source)

    assert files_of(site / "jobdri_tasks") == expected
    assert Path(succeed(python, "-c", MIGRATE, folder=tmp_path).strip()) == site / "jobdri_tasks"
    assert "백엔드" in succeed(home / "bin/jobdri", "demo", folder=tmp_path)
