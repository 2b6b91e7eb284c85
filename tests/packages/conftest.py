"""These tests use what a user gets: the Debian package of build/, unpacked into a scratch folder.

With RUSHLIGHT_PREFIX, they use that installation.
"""

import os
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
def prefix(request: pytest.FixtureRequest) -> Path:
    if given := os.environ.get("RUSHLIGHT_PREFIX"):
        return Path(given)
    deb: Path = request.getfixturevalue("deb")
    subprocess.run(["dpkg-deb", "--extract", deb, deb.parent / "root"], check=True)
    return deb.parent / "root/usr"
