"""Each way to get Gyre works outside the checkout. These build it afresh, and pip needs its index."""

import os
import re
import shutil
import subprocess
import sys
import tarfile
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
LEVELS = "0 1 1 2 3 4\n"
IN_PYTHON = """
import gyre, importlib.resources, importlib.util
offsets, targets = gyre.std.edges_to_csr([3, 0, 2, 1, 0, 4, 3], [4, 1, 3, 2, 2, 5, 0], 6, V="u32")
print(*gyre.std.bfs(offsets, targets, source=0))
assert importlib.util.find_spec("gyre.torch")
assert all((importlib.resources.files(gyre) / name).is_file() for name in ("py.typed", "_native.pyi"))
"""
IN_CPP = """
#include <gyre/builder.hpp>
#include <gyre/files.hpp>
#include <gyre/gyre.hpp>
#include <iostream>
int main() {
  const gyre::Device device = gyre::Device::open();
  const std::vector<std::uint32_t> offsets{0, 2, 3, 4, 6, 7, 7}, targets{1, 2, 2, 3, 4, 0, 5};
  const auto depth = device.run(gyre::load("std.graph")["bfs"], offsets, targets, 0).read<std::uint32_t>("depth");
  for (const std::uint32_t& level : depth) std::cout << level << (&level == &depth.back() ? '\\n' : ' ');
  try { static_cast<void>(gyre::compile("kernel")); } catch (const gyre::Error&) { return 0; }
  return 1;
}
"""


def run(*command, cwd, **env):
    env = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"} | env
    done = subprocess.run(list(map(str, command)), cwd=cwd, env=env, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout[-3000:] + done.stderr[-3000:]
    return done.stdout


def build(source, folder, *options):
    run("cmake", "-S", source, "-B", folder, "-G", "Ninja", *options, cwd=source)
    run("cmake", "--build", folder, cwd=source)


def cpp_project(folder, finding, target="gyre::gyre"):
    (folder / "main.cpp").write_text(IN_CPP)
    (folder / "CMakeLists.txt").write_text(
        f"cmake_minimum_required(VERSION 3.22)\nproject(user CXX)\n{finding}\n"
        f"add_executable(user main.cpp)\ntarget_link_libraries(user PRIVATE {target})\n"
    )
    return folder


def runs_the_command(prefix):
    graph = ["offsets=[0,2,3,4,6,7,7]", "targets=[1,2,2,3,4,0,5]", "source=0"]
    return "[0, 1, 1, 2, 3, 4]" in run(prefix / "bin/gyre", "run", "std.graph", "bfs", *graph, cwd=prefix)


@pytest.fixture(scope="module")
def packages(tmp_path_factory):
    folder = tmp_path_factory.mktemp("packages")
    run("cpack", "-B", folder, cwd=ROOT / "build")
    return folder


@pytest.fixture(scope="module")
def prefix(packages):
    [tarball] = packages.glob("*.tar.gz")
    with tarfile.open(tarball) as archive:
        archive.extractall(packages / "with a space", filter="data")
    return next((packages / "with a space").iterdir())


@pytest.fixture
def pip(tmp_path):
    run(sys.executable, "-m", "venv", "venv", cwd=tmp_path)
    return tmp_path / "venv/bin/pip"


def test_the_tarball_and_the_debian_package_have_the_command(packages, prefix):
    [deb] = packages.glob("*.deb")
    run("dpkg-deb", "--extract", deb, "root", cwd=packages)
    assert runs_the_command(prefix) and runs_the_command(packages / "root/usr")
    assert "libstdc++" in run("dpkg-deb", "--field", deb, "Depends", cwd=packages)


def test_the_c_example_builds_against_an_installed_library(tmp_path):
    run("cmake", "--install", ROOT / "build", "--prefix", "installed", cwd=tmp_path)
    strict = "-DCMAKE_C_FLAGS=-Wall -Wextra -Wpedantic -Werror"
    build(ROOT / "examples/c", tmp_path / "build", f"-DCMAKE_PREFIX_PATH={tmp_path / 'installed'}", strict)
    assert run("build/levels", cwd=tmp_path) == LEVELS


@pytest.mark.parametrize("static", ["", "--static"])
def test_pkg_config_gives_all_that_c_needs(prefix, tmp_path, static):
    (tmp_path / "gyre").symlink_to(prefix)
    [description] = (tmp_path / "gyre").glob("lib*/**/gyre.pc")
    flags = run("pkg-config", "--cflags", "--libs", *static.split(), description, cwd=tmp_path).split()
    flags = ["-l:libgyre.a" if static and flag == "-lgyre" else flag for flag in flags]
    run("cc", "-std=c99", ROOT / "examples/c/levels.c", *flags, cwd=tmp_path)
    assert run("./a.out", cwd=tmp_path, LD_LIBRARY_PATH="" if static else str(description.parents[1])) == LEVELS


@pytest.mark.parametrize("target", ["gyre::gyre", "gyre::static"])
def test_find_package(prefix, tmp_path, target):
    build(cpp_project(tmp_path, "find_package(gyre 0.1 REQUIRED)", target), "build", f"-DCMAKE_PREFIX_PATH={prefix}")
    assert run("build/user", cwd=tmp_path) == LEVELS


def test_add_subdirectory(tmp_path):
    build(cpp_project(tmp_path, f'add_subdirectory("{ROOT}" gyre)'), "build")
    assert run("build/user", cwd=tmp_path) == LEVELS


def test_the_shared_library_exports_the_public_api_and_nothing_else(prefix):
    [library] = prefix.glob("lib*/**/libgyre.so")
    symbols = [line.split(" ", 2)[2] for line in run("nm", "-DC", "--defined-only", library, cwd=prefix).splitlines()]
    declared = set(re.findall(r"^GYRE_API .*?(\w+)\(", (ROOT / "include/gyre/gyre.h").read_text(), re.MULTILINE))
    assert {symbol for symbol in symbols if "::" not in symbol} == declared
    public = set(re.findall(r"\w+", "".join(header.read_text() for header in (ROOT / "include/gyre").iterdir())))
    for symbol in set(symbols) - declared:
        name = re.match(r"(?:(?:typeinfo|typeinfo name|vtable) for )?(gyre::[\w:]+)", symbol)
        assert name and set(re.findall(r"\w+", name[1])) <= public, symbol


def test_the_soname_is_the_one_that_released_binaries_ask_for(prefix):
    [library] = prefix.glob("lib*/**/libgyre.so")
    assert "[libgyre.so.0]" in run("readelf", "-d", library, cwd=prefix)


def test_all_that_the_command_and_the_builders_tests_use_is_exported(prefix, tmp_path):
    [library] = prefix.glob("lib*/**/libgyre.so")
    objects = [*ROOT.glob("build/CMakeFiles/gyre_command.dir/**/*.o"), *ROOT.glob("build/tests/**/builder_test.*.o")]
    linking = ["c++", *objects, library, "-Wl,--warn-unresolved-symbols"]
    missing = subprocess.run(linking, cwd=tmp_path, capture_output=True, text=True, check=True).stderr
    assert set(re.findall(r"undefined reference to .(gyre::\w+)", missing)) == {"gyre::test"}


def test_a_wheel_builds_from_git_with_only_a_compiler_and_installs(pip, tmp_path):
    (tmp_path / "bin").mkdir()
    for tool in "g++", "as", "ld", "ar", "ranlib", "strip", "git", "uname":
        (tmp_path / "bin" / tool).symlink_to(shutil.which(tool))
    source = f"git+{ROOT.as_uri()}" if (ROOT / ".git").exists() else ROOT
    # The other tests run optimised code already, and it takes twice as long to build.
    unoptimised = "--config-settings=cmake.build-type=None"
    run(pip, "wheel", "--no-deps", unoptimised, source, cwd=tmp_path, PATH=str(tmp_path / "bin"))
    tools = Path(sys.executable).parent
    run(tools / "auditwheel", "repair", *tmp_path.glob("*.whl"), cwd=tmp_path, PATH=f"{tools}:{os.environ['PATH']}")
    [wheel] = tmp_path.glob("wheelhouse/gyre_gpu-*-manylinux*.whl")
    assert ("-cp312-abi3-" in wheel.name) == (sys.version_info >= (3, 12))
    run(pip, "install", wheel, cwd=tmp_path)
    assert run("venv/bin/python", "-c", IN_PYTHON, cwd=tmp_path) == LEVELS
    assert runs_the_command(tmp_path / "venv")


def test_the_sdist_has_all_the_sources_and_nothing_that_was_built(tmp_path):
    run(sys.executable, "-m", "build", "--sdist", "--outdir", tmp_path, ROOT, cwd=tmp_path)
    with tarfile.open(*tmp_path.glob("gyre_gpu-*.tar.gz")) as archive:
        packed = {name.partition("/")[2] for name in archive.getnames()}
    folders = "cli", "cmake", "include", "python", "src", "stdlib"
    sources = {file for folder in folders for file in (ROOT / folder).rglob("*.*") if file.suffix != ".pyc"}
    assert {"CMakeLists.txt", *(str(file.relative_to(ROOT)) for file in sources)} <= packed
    assert not any(name.startswith(("build", ".tools")) for name in packed)
