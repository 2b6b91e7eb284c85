import re
import subprocess
from pathlib import Path

ROOT = Path(__file__).parents[2]
RUNTIMES = ("libc.so", "libm.so", "libgcc_s.so", "libstdc++.so")


def libraries_loaded_by(library: Path) -> list[Path]:
    paths = re.findall(r"=> (\S+)", subprocess.check_output(["ldd", library], text=True))
    return [Path(path) for path in paths if not Path(path).name.startswith(RUNTIMES)]


def test_the_deb_has_a_working_command_and_names_what_it_needs(deb: Path, prefix: Path) -> None:
    result = subprocess.check_output(
        [prefix / "bin/rushlight", "run", ROOT / "examples/control_loop/policy.py", "zeros:1x2"], text=True
    )
    assert "float32[1]" in result
    needs = subprocess.check_output(["dpkg-deb", "--field", deb, "Depends"], text=True)
    assert "libminizip" in needs
    assert "-dev" not in needs


def test_the_library_and_all_that_it_loads_fit_in_8_mb(prefix: Path) -> None:
    library = prefix / "lib/librushlight.so"
    assert sum(path.stat().st_size for path in [library, *libraries_loaded_by(library)]) <= 8_000_000


def test_another_project_builds_it_as_a_subdirectory() -> None:
    # Kept between runs, because ccache cannot reuse the unity batches of build/ in another folder.
    folder = ROOT / "build-host"
    cache = (ROOT / "build/CMakeCache.txt").read_text().splitlines()
    flags = [f"-D{line}" for line in cache if line.startswith(("RUSHLIGHT_WERROR:", "CMAKE_BUILD_TYPE:"))]
    subprocess.run(["cmake", "-S", Path(__file__).parent / "host", "-B", folder, *flags], check=True)
    subprocess.run(["cmake", "--build", folder], check=True)
    assert subprocess.run([folder / "with_shared"]).returncode == 0
    assert subprocess.run([folder / "with_static"]).returncode == 0
