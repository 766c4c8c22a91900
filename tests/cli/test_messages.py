"""Warnings, errors that a caller causes inside std, and programs far past the limits."""

import re
import resource
import subprocess

import pytest
from conftest import ROOT


def warnings(gyre, text):
    return re.findall(r"^main.gyre:(\d+):\d+: warning: (.*)", gyre("check", gyre.write("main.gyre", text)).stderr, re.M)


def test_undefined_names_are_found_in_code_that_nothing_uses(gyre):
    found = warnings(
        gyre,
        """kernel k<T, fn f, const N: u32>(x: mut [T]) for i in len(x) -> (s: Sum by plus from 0) {
          { let inner = 1; }
          for k in 0..N { x[i] = f(x[k]) + inner; }
          x[k2] = sqroot(x[i]);
          let g = |v| v + w;
          x[0] = T(Point { a: v }.a);
        }
        pipeline p() { if const false { print(gone); } }""",
    )
    assert [(int(line), text.split("`")[1]) for line, text in found] == [
        *[(1, "Sum"), (1, "plus"), (3, "inner"), (4, "k2"), (4, "sqroot"), (5, "w"), (6, "Point"), (6, "v")],
        (8, "gone"),
    ]


def test_a_used_file_is_warned_of_and_the_program_still_runs(gyre):
    gyre.write("mine.gyre", "fn unused(value: u32) -> u32 { return valeu; }")
    main = gyre.write("main.gyre", 'use "mine.gyre"; pipeline p() -> (r: u32) { r = 1; }')
    assert re.match(r"mine.gyre:1:39: warning: `valeu`.*did you mean `value`", gyre("check", main).stderr, re.S)
    assert gyre.json(main) == {"r": 1}


@pytest.mark.parametrize(
    ("body", "warning"),
    [
        ("r = f32(DX);", "this is 0, since .* 0.0078125"),
        ("r = f32(f64(3 * DX));", "this is 0, since .* 0.0234375"),
        ("r = f32(1 - 2);", "this is 4294967295, since .* -1.0"),
        ("let step = DX; r = f32(step) + DX;", "`DX` is 0 where .* 0.0078125"),
        ("r = converted<f32>() + DX;", "`DX` is 0 where .* 0.0078125"),
        ("r = DX + f32(128 / 2) + f32(1 << 4) + f32(u32(7 / 2)) + f32(1.0 / 3) + f32(-1);", None),
        ("let DX = 4; r = f32(DX);", None),
    ],
)
def test_whole_literals_with_two_readings_are_warned_of(gyre, body, warning):
    text = f"const DX = 1 / 128; fn converted<T>() -> T {{ return T(DX); }} pipeline p() -> (r: f32) {{ {body} }}"
    found = [text for _, text in warnings(gyre, text)]
    assert len(found) == (warning is not None)
    assert all(re.match(warning, text) for text in found)


@pytest.mark.parametrize("folder", ["stdlib", "examples"])
def test_the_projects_own_programs_have_no_warnings(gyre, folder):
    for path in (ROOT / folder).rglob("*.gyre"):
        assert gyre("check", path).stderr == ""


@pytest.mark.parametrize(
    ("call", "problem", "module"),
    [
        ("sum(points)", "`sum` cannot be called like this, with T = Point, S = Point: .*Point", "reduce"),
        ("minimum(flags)", "`minimum` cannot be called like this, with T = bool: `min` takes numbers", "reduce"),
        ("select_if<keep = |v| v.x>(points)", "`select_if` cannot .* expected bool, found f32", "select"),
        ("sum(flags[..ceil_div(1.5, 2.5)])", "`ceil_div` cannot .* T = f32", "bits"),
        ("reduce<op = |a, b| a>(large, large[0])", "`result` holds more than 64 scalars", "reduce"),
        ("take_tile(board, 0)", ".* works only in a group kernel", "tiles"),
    ],
)
def test_an_error_inside_std_points_at_the_call(gyre, call, problem, module):
    text = f"""use std.sort; use std.reduce; use std.select; use std.bits; use std.tiles;
        struct Point {{ x: f32 }}
        pipeline p(points: [Point], flags: [bool], large: [[u8; 99]], board: mut [u64]) {{
          {call};
        }}"""
    error = gyre.error("check", gyre.write("main.gyre", text))
    assert re.match(rf"main.gyre:4:\d+: error: {problem}.* \(inside std.{module}:\d+\)\n 4 \| ", error), error


def test_an_error_in_a_lambda_given_to_std_stays_in_the_lambda(gyre):
    text = "use std.select; pipeline p(x: [f32]) { select_if<keep = |v|\n v << 1 > 0>(x); }"
    error = gyre.error("check", gyre.write("main.gyre", text))
    assert error.startswith("main.gyre:2:4: error: `<<` takes integers") and "std." not in error


@pytest.mark.parametrize(("rows", "by", "line", "inside"), [(1, 1, 3, "csr"), (9, 0, 5, "bits")])
def test_a_fault_inside_std_points_at_the_call(gyre, device, rows, by, line, inside):
    text = """use std.csr; use std.bits; use std.select;
        pipeline p(x: [u32], rows: u32, by: u32) {
          edges_to_csr(x, x, rows);
          select_if<keep = |v|
            ceil_div(v, by) > 1>(x);
        }"""
    error = gyre.error("run", gyre.write("main.gyre", text), "x=[1,2]", f"rows={rows}", f"by={by}", "--device", device)
    assert re.match(rf"main.gyre:{line}:\d+: error: .* \(inside std.{inside}:\d+\)\n", error), error


def doubling_lambdas(depth, twice="g(g(v))"):
    levels = (f"fn h{i}<fn g>(a: u32) -> u32 {{ return h{i + 1}<|v| {twice}>(a); }}\n" for i in range(depth))
    last = f"fn h{depth}<fn g>(a: u32) -> u32 {{ return g(a); }}\n"
    return "".join(levels) + last + "pipeline p(a: u32) -> (r: u32) { r = h0<|v| v + 1>(a); }"


def test_deep_lambdas_cost_only_what_they_come_to(gyre):
    assert gyre.json(gyre.write("wide.gyre", doubling_lambdas(10)), "a=1") == {"r": 1025}
    assert gyre.json(gyre.write("deep.gyre", doubling_lambdas(60, "1 + g(v)")), "a=1") == {"r": 62}


def past_the_limits(kind):
    size = 60 << 20
    head = "pipeline p(a: u32) -> (r: u32) {\n"
    if kind == "statements":
        return head + "if const true { r = 1; } else { r = 2; }" + "r=r*a+a;\n" * (size // 9) + "}"
    if kind == "one expression":
        return head + "r = a" + "+a" * (size // 2) + "; }"
    if kind == "functions":
        functions = (f"fn f{i}(a: u32) -> u32 {{ return a{'+a' * 800_000}; }}\n" for i in range(3))
        return "".join(functions) + head + "r = f0(a) + f1(a) + f2(a); }"
    if kind == "captures":
        levels = (f"fn h{i}<fn f, fn g>() {{ h{i + 1}<|v| f(g(v)), |v| g(f(v))>(); }}\n" for i in range(40))
        return "".join(levels) + "fn h40<fn f, fn g>() {} pipeline p() { h0<abs, abs>(); }"
    return doubling_lambdas(18)


@pytest.mark.parametrize("kind", ["statements", "one expression", "functions", "lambdas", "captures"])
def test_a_program_far_past_a_limit_is_refused_in_little_memory(gyre, kind):
    before = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss
    error = gyre.error("check", gyre.write("large.gyre", past_the_limits(kind)))
    assert re.search(r"more than \d+ (operations|expressions)", error)
    assert resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss <= max(before, 1 << 20)  # In KiB.


PROFILER = r"""
#include <stddef.h>
#include <stdio.h>
typedef void (*function)(void);
struct callbacks { size_t size; int (*get)(int, function***, unsigned*); };
static int push(const char* name) { return fprintf(stderr, "push %s\n", name); }
static int pop(void) { return fprintf(stderr, "pop\n"); }
int InitializeInjectionNvtx2(const void* (*get_export)(unsigned)) {
  function** core;
  unsigned size;
  if (!((const struct callbacks*)get_export(1))->get(1, &core, &size) || size < 12) return 0;
  *core[9] = (function)push;
  *core[11] = (function)pop;
  return 1;
}
"""


def test_phases_reach_an_nvtx_profiler(gyre):
    subprocess.run(["cc", "-shared", "-fPIC", gyre.write("profiler.c", PROFILER)], cwd=gyre.folder, check=True)
    run = "run", gyre.write("p.gyre", "pipeline p() {}"), "--device", "cpu", "--stats"
    lines = gyre(*run, NVTX_INJECTION64_PATH=str(gyre.folder / "a.out")).stderr.splitlines()
    assert "push parse" in lines and lines.count("pop") == sum(line.startswith("push ") for line in lines)
    assert "push" not in gyre(*run, NVTX_INJECTION64_PATH=str(gyre.folder / "missing.so")).stderr


def test_check_warns_when_a_reduction_passes_over_the_programs_own_combiner(gyre):
    text = """fn add(a: u8, b: u8) -> u8 { return a > 255 - b ? 255 : a + b; }
        kernel k(x: [u8]) for i in len(x) -> (s: u8 by add) { s = add(s, x[i]); }"""
    assert "2:56: warning: without `from`" in gyre("check", gyre.write("own.gyre", text)).stderr
    mended = gyre.write("mended.gyre", text.replace("by add", "by add from 0"))
    assert gyre("check", mended).stderr == ""
    assert gyre.json(mended, "x=[200,100]") == {"s": 255}
