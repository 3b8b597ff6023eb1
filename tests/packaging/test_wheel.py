"""The wheel, in a virtual environment of its own that holds only what the wheel says it needs."""

import subprocess
import sys
import sysconfig
import venv
from importlib import metadata
from pathlib import Path
from zipfile import ZipFile

import pytest
from hatchling.builders.wheel import WheelBuilder
from packaging.requirements import Requirement
from support.history import commit

pytestmark = pytest.mark.xdist_group("wheel")


@pytest.fixture(scope="module")
def wheel(tmp_path_factory, pytestconfig):
    builder = WheelBuilder(str(pytestconfig.rootpath))
    (path,) = builder.build(directory=str(tmp_path_factory.mktemp("dist")), versions=["standard"])
    return path


@pytest.fixture(scope="module")
def bare(wheel, tmp_path_factory):
    return install(wheel, tmp_path_factory.mktemp("bare"))


@pytest.fixture(scope="module")
def with_extra(wheel, tmp_path_factory):
    return install(wheel, tmp_path_factory.mktemp("with-extra"), "record")


def install(wheel, folder, *extras):
    """Gives the `harness` command. Its dependencies are linked from our own environment, so no network is needed."""
    venv.create(folder, symlinks=True)
    pip = [sys.executable, "-m", "pip", "--isolated", "--python", folder / "bin/python"]
    subprocess.run([*pip, "install", "--quiet", "--no-index", "--no-deps", "--no-compile", wheel], check=True)
    packages = Path(sysconfig.get_path("purelib", "venv", {"base": folder}))
    (installed,) = metadata.distributions(path=[str(packages)])
    for dependency in dependencies(installed, extras):
        for name in {file.parts[0] for file in dependency.files} - {"..", "__pycache__"}:
            if not (packages / name).exists():
                (packages / name).symlink_to(dependency.locate_file(name))
    return folder / "bin/harness"


def dependencies(distribution, extras):
    for requirement in map(Requirement, distribution.requires or ()):
        if not requirement.marker or any(requirement.marker.evaluate({"extra": extra}) for extra in ("", *extras)):
            found = metadata.distribution(requirement.name)
            yield found
            yield from dependencies(found, requirement.extras)


def run(harness, kit, *arguments):
    done = subprocess.run(
        [harness, *arguments], cwd=kit.root, env=kit.env, capture_output=True, encoding="utf-8", timeout=120
    )
    assert "Traceback" not in done.stderr, done.stderr
    return done


def test_the_wheel_holds_the_whole_package_and_nothing_else(wheel, pytestconfig):
    root = pytestconfig.rootpath
    files = (path for path in root.glob("*harness/**/*") if path.is_file() and "__pycache__" not in path.parts)
    with ZipFile(wheel) as archive:
        shipped = {name for name in archive.namelist() if ".dist-info/" not in name}
    assert shipped == {path.relative_to(root).as_posix() for path in files}
    assert {"harness/spec/stock/dirty/fixture.yaml", "harness/record/inside/supervisor.py"} <= shipped


@pytest.mark.sandbox
def test_installed_with_the_extra_it_records_and_asserts_another_toolkit(with_extra, kit):
    kit.skill("tidy", [{"bash": "git status"}])
    kit.skill("messy", [{"bash": "touch REVIEW.md && gh issue create --title x"}])
    assert run(with_extra, kit, "record", "--scripted", "--jobs", "2").returncode == 1
    report = run(with_extra, kit, "assert").stdout
    assert "PASS tidy/default" in report
    assert "added REVIEW.md" in report
    assert "ran `gh issue create --title x`" in report


@pytest.mark.parametrize("command", ["check", "assert"])
def test_without_the_extra_it_passes_the_example(bare, kit, pytestconfig, command):
    done = run(bare, kit, command, pytestconfig.rootpath)
    assert done.returncode == 0, done.stdout + done.stderr


def test_without_the_extra_it_compares_and_reports(bare, kit):
    kit.skill("tidy")
    commit(kit.root)
    kit.skill("tidy", kind="authoring")
    assert "from the class review to authoring" in run(bare, kit, "diff", "--base", "main").stdout
    assert run(bare, kit, "report", "--output", "report.html").returncode == 0
    assert "tidy/default" in (kit.root / "report.html").read_text("utf-8")


def test_without_the_extra_recording_gives_the_remedy(bare, kit):
    kit.skill("tidy", [{"bash": "git status"}])
    done = run(bare, kit, "record", "--scripted")
    assert done.returncode == 2
    assert "skill-harness[record]" in done.stderr
    assert not (kit.root / "snapshots").exists()
