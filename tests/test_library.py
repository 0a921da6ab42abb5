"""What the shipped library links, exports and weighs, and which folders include which."""

import re
import subprocess

import pytest
from conftest import ROOT

LIBRARY = ROOT / "build" / "libtenon.so"
ROOMS = ["base", "graph", "ops", "formats", "passes", "plan", "flow", "backends", "runtime"]


def output(*command):
    return subprocess.run(command, capture_output=True, text=True, check=True).stdout


def test_it_links_only_the_c_library():
    needed = set(re.findall(r"NEEDED.*\[(\w+)", output("readelf", "-d", LIBRARY)))
    assert "libc" in needed and needed <= {"libc", "libm", "libdl", "libpthread", "ld"}


def test_it_exports_the_header_and_nothing_else():
    exported = {
        line.split()[-1] for line in output("nm", "-D", "--defined-only", LIBRARY).splitlines()
    }
    headers = "".join(path.read_text() for path in (ROOT / "include/tenon").glob("*.h"))
    declared = re.findall(r"^TN_API [^(]*?(tn_\w+)\(", headers, re.M)
    assert exported == set(declared)


def test_the_static_library_keeps_to_its_prefix():
    lines = output("nm", "-g", "--defined-only", LIBRARY.with_suffix(".a")).splitlines()
    assert [line for line in lines if " " in line and " tn_" not in line] == []


def test_it_cannot_print_exit_or_abort():
    imported = {
        line.split()[-1].split("@")[0] for line in output("nm", "-D", "-u", LIBRARY).splitlines()
    }
    assert not imported & {
        "abort",
        "exit",
        "_exit",
        "__assert_fail",
        "printf",
        "puts",
        "stdout",
        "stderr",
    }


def test_it_is_under_five_megabytes(tmp_path):
    output("strip", "-o", tmp_path / "stripped", LIBRARY)
    assert (tmp_path / "stripped").stat().st_size < 5e6


def test_a_room_includes_only_those_before_it():
    for path in (ROOT / "src").rglob("*.*"):
        own = path.relative_to(ROOT / "src").parts
        assert '#include "..' not in path.read_text(), path
        for room, inner in re.findall(r'^#include "(\w+)/(\w+)', path.read_text(), re.M):
            assert room == "tenon" or ROOMS.index(room) <= ROOMS.index(own[0]), path
            assert room != "backends" or own[0] != "backends" or inner == own[1], path


@pytest.mark.parametrize("folder", ["cli", "python", "examples", "include"])
def test_a_client_includes_only_its_own_files_and_the_public_ones(folder):
    for path in (ROOT / folder).rglob("*.[ch]"):
        for name in re.findall(r'^#include "(.*)"', path.read_text(), re.M):
            own = (path.parent / name).resolve()
            is_own = own.exists() and own.is_relative_to(ROOT / folder)
            assert is_own or (ROOT / "include" / name).exists(), (path, name)


def test_only_the_base_knows_the_operating_system():
    portable = (
        "assert ctype errno float inttypes limits math stdarg stdatomic stdbool stddef stdint"
    )
    portable += " stdio stdlib string strings tgmath immintrin xmmintrin"
    for path in (ROOT / "src").rglob("*.[ch]"):
        headers = set(re.findall(r"^#include <(.*)\.h>", path.read_text(), re.M))
        assert path.is_relative_to(ROOT / "src/base") or headers <= set(portable.split()), path


def test_the_table_of_operators_is_current(tenon):
    assert (ROOT / "docs/operators.md").read_text() == tenon.call("operators").stdout, "make docs"
