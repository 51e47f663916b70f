"""`tools/environment`, with a stand-in for the installer."""

import shutil
import subprocess
from pathlib import Path

import pytest

# Logs its call, and then does what the caller sends it.
INSTALLER = """#!/bin/sh
echo "$@" >>"$HOME/calls"
mkdir "$4" || exit
echo started
read -r ending
eval "$ending"
"""


@pytest.fixture
def start(tmp_path):
    shutil.copy("tools/environment", tmp_path)
    (tmp_path / "environments").mkdir()
    (tmp_path / "environments/demo.yml").write_text("dependencies:\n  - zlib=1\n")
    (tmp_path / "bin").mkdir()
    for (
        name
    ) in "bash cat cut dirname flock grep head mkdir realpath rm sed sha256sum touch".split():
        (tmp_path / "bin" / name).symlink_to(shutil.which(name))
    (tmp_path / "bin/mamba").write_text(INSTALLER)
    (tmp_path / "bin/mamba").chmod(0o755)
    return lambda: subprocess.Popen(
        [tmp_path / "environment", "demo"],
        env={"PATH": str(tmp_path / "bin"), "HOME": str(tmp_path)},
        text=True,
        **dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE),
    )


def test_without_an_installer_it_says_how_to_get_one(tmp_path, start):
    (tmp_path / "bin/mamba").unlink()
    process = start()
    assert "To install micromamba" in process.communicate()[1] and process.returncode == 1


def test_a_second_caller_waits_for_the_first(tmp_path, start):
    first = start()
    assert "started\n" in iter(first.stderr.readline, "")
    second = start()
    assert second.stderr.readline().startswith("Waiting")
    prefix = first.communicate("true\n")[0]
    assert second.communicate()[0] == prefix and Path(prefix.strip()).is_dir()
    assert (tmp_path / "calls").read_text().count("zlib=1") == 1


def test_an_interrupted_installation_is_redone(start):
    killed = start()
    killed.communicate('touch "$4/half"; kill -KILL $PPID\n')
    assert killed.returncode != 0
    prefix = Path(start().communicate('touch "$4/whole"\n')[0].strip())
    assert (prefix / "whole").exists() and not (prefix / "half").exists()
