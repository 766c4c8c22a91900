"""The manual's samples run, and the folders use only what the architecture allows."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
from conftest import BIN, ROOT

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def samples(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(), re.MULTILINE | re.DOTALL)


def pages_with(language):
    return [page for page in PAGES if samples(page, language)]


@pytest.mark.parametrize("page", pages_with("(?:gyre|console)"), ids=lambda page: page.name)
def test_commands_print_what_the_page_shows(gyre, page):
    """A page's Gyre samples make up the file sample.gyre. In what a command prints, a line `...` stands for any."""
    gyre("check", gyre.write("sample.gyre", "\n".join(samples(page, "gyre"))))
    if folder := os.environ.get("GYRE_TEST_PTX_DIR"):
        for sm in (70, 90):
            Path(folder, f"{page.stem}.sm_{sm}.ptx").write_text(gyre("ptx", "sample.gyre", "--sm", sm).stdout)
    (gyre.folder / "examples").symlink_to(ROOT / "examples")
    for transcript in samples(page, "console"):
        for command, shown in re.findall(r"^\$ (.*)\n((?:[^$].*\n)*)", transcript, re.MULTILINE):
            env = gyre.env | {"PATH": f"{BIN}:{os.environ['PATH']}"}
            done = subprocess.run(command, shell=True, cwd=gyre.folder, env=env, capture_output=True, text=True)
            printed = done.stdout + re.sub("gyre: running on the CPU.*\n", "", done.stderr)
            pattern = "".join("(?:.*\n)*" if line == "..." else re.escape(line) + "\n" for line in shown.splitlines())
            assert re.fullmatch(pattern, printed), f"{command}\n{printed}"
            assert (done.returncode != 0) == ("error:" in shown)


@pytest.mark.parametrize(
    "page, language, standard",
    [
        pytest.param(page, language, standard, id=f"{page.name}-{language}")
        for language, standard in [("cpp", "c++20"), ("c", "c99")]
        for page in pages_with(language)
    ],
)
def test_compiled_samples_build_and_their_assertions_hold(gyre, page, language, standard):
    """A page's samples, in order, are the body of one main()."""
    code = "".join(samples(page, language))
    includes = "".join(re.findall("^#include.*\n", code, re.MULTILINE))
    body = re.sub("^#include.*\n", "", code, flags=re.MULTILINE)
    source = gyre.write(f"sample.{language}", f"#include <assert.h>\n{includes}int main(void) {{\n{body}}}\n")
    subprocess.run(["cc", f"-std={standard}", "-I", ROOT / "include", "-c", source], cwd=gyre.folder, check=True)
    subprocess.run(["c++", "sample.o", BIN.parent / "libgyre.a", "-pthread", "-ldl"], cwd=gyre.folder, check=True)
    assert subprocess.run(["./a.out"], cwd=gyre.folder, env=gyre.env, timeout=60).returncode == 0


@pytest.mark.parametrize("page", pages_with("python"), ids=lambda page: page.name)
def test_python_samples_run_and_their_assertions_hold(gyre, page):
    """A page's samples, in order, are one script, beside its sample.gyre."""
    gyre.write("sample.gyre", "\n".join(samples(page, "gyre")))
    code = "".join(samples(page, "python"))
    if "import torch" in code:
        pytest.importorskip("torch")
    script = gyre.write("sample.py", code)
    env = gyre.env | {"PYTHONPATH": str(BIN.parent / "python")}
    assert subprocess.run([sys.executable, script], cwd=gyre.folder, env=env, timeout=100).returncode == 0


def test_links_lead_somewhere():
    for page in PAGES:
        for link in re.findall(
            r"\]\((?!http)([^)#]+)", re.sub(r"```.*?```|`[^`\n]*`", "", page.read_text(), flags=re.S)
        ):
            assert (page.parent / link).exists(), f"{page.name}: {link}"


def test_no_switch_over_ops_has_a_default():
    """Without one, the C++ compiler names every switch that a new op is missing from."""
    for file in [*(ROOT / "src").rglob("*.[ch]pp"), *(ROOT / "tests").rglob("*.[ch]pp")]:
        for indent, body in re.findall(r"^( *)switch .*\n((?:\1 .*\n|\n)*)", file.read_text(), re.MULTILINE):
            labels = re.findall(rf"^{indent}  (default|case (?:ir::)?Op::)", body, re.MULTILINE)
            assert "default" not in labels or set(labels) == {"default"}, file


def test_folders_include_only_what_the_architecture_allows():
    table = re.findall(r"^\| `src/(\w+)/` \|.*\| (.*) \|$", (ROOT / "docs/architecture.md").read_text(), re.MULTILINE)
    allowed = {}
    for folder, used in table:
        allowed[folder] = {folder, "gyre"}.union(*(allowed[name] for name in re.findall(r"`(\w+)`", used)))
    assert set(allowed) == {folder.name for folder in (ROOT / "src").iterdir()}
    places = {ROOT / "src" / name: used for name, used in allowed.items()}
    places |= {ROOT / name: {"gyre"} for name in ("include", "cli", "python", "examples", "bench")}
    for place, used in places.items():
        for file in place.rglob("*.[ch]pp"):
            assert set(re.findall(r'^#include "(\w+)/', file.read_text(), re.MULTILINE)) <= used, file
