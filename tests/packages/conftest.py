"""These tests use what a user gets: the Debian package of build/, unpacked into a scratch folder."""

import subprocess
from pathlib import Path

import pytest

BUILD = Path(__file__).parents[2] / "build"


@pytest.fixture(scope="session")
def deb(tmp_path_factory: pytest.TempPathFactory) -> Path:
    folder = tmp_path_factory.mktemp("deb")
    subprocess.run(["cpack", "-B", folder], cwd=BUILD, check=True)
    [package] = folder.glob("*.deb")
    return package


@pytest.fixture(scope="session")
def prefix(deb: Path) -> Path:
    subprocess.run(["dpkg-deb", "--extract", deb, deb.parent / "root"], check=True)
    return deb.parent / "root/usr"
