"""Completion, as each shell runs its script."""

import os
import shlex
import shutil
import subprocess

import pytest


def complete(tenon, shell, line):
    if not shutil.which(shell):
        pytest.skip(f"{shell} is not installed")
    words = " ".join(shlex.quote(word) for word in line.replace("=", " = ").split(" "))
    count = len(line.replace("=", " = ").split(" "))
    program = {
        "bash": f"source <(tenon completion bash); COMP_WORDS=({words}); COMP_CWORD={count - 1};"
        'set -f; _tenon; printf "%s\\n" "${COMPREPLY[@]}"',
        # zsh offers its choices only to a terminal, so these stand in for its own.
        "zsh": "compdef() { }; _describe() { print -l -- ${${(P)2}%%:*} };"
        "compset() { }; _files() { };"
        f"source <(tenon completion zsh); words=({words}); CURRENT={count}; _tenon",
        "fish": f"tenon completion fish | source; complete -C {shlex.quote(line)}",
    }[shell]
    env = os.environ | {"PATH": f"{tenon.folder}{os.pathsep}{os.environ['PATH']}"}
    printed = subprocess.check_output([shell, "-c", program], env=env, text=True, cwd=tenon.scratch)
    return {row.split("\t")[0] for row in printed.splitlines() if row}


@pytest.mark.parametrize("shell", ["bash", "zsh", "fish"])
def test_commands_options_and_values(tenon, shell):
    assert complete(tenon, shell, "tenon b") == {"bench", "build"}
    assert complete(tenon, shell, "tenon bench m.onnx --pr") == {"--precision", "--profile"}
    assert complete(tenon, shell, "tenon run m.onnx --device ") == {"auto", "cpu", "cuda"}
    assert complete(tenon, shell, "tenon completion z") == {"zsh"}
    assert complete(tenon, shell, "tenon build --weights ") == set()


def test_a_value_after_an_equals_sign(tenon):
    assert complete(tenon, "bash", "tenon build --precision=f") == {"fp16", "fp32"}


def test_an_unknown_shell(tenon):
    assert "bash|zsh|fish" in tenon.refusal("completion", "csh", status=2)
