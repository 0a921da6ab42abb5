"""How many threads the CPU back end takes, and that results do not depend on it."""

import os

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from test_cpu_kernels import CASES

import tenon as api

NO_QUOTA = 2**31 - 1
QUOTAS = {
    "none": ("0::/\n", {"cpu.max": "max 100000\n"}, NO_QUOTA),
    "no files": ("", {}, NO_QUOTA),
    "rounded up": ("0::/\n", {"cpu.max": "150000 100000\n"}, 2),
    "a parent's": ("0::/a/b\n", {"a/cpu.max": "300 100\n", "a/b/cpu.max": "800 100\n"}, 3),
    "seen from a container": ("0::/docker/1f\n", {"cpu.max": "400 100\n"}, 4),
    "version 1": (
        "5:cpuset:/other\n4:cpuacct,cpu:/a\n",
        {
            "cpu/cpu.cfs_quota_us": "-1\n",
            "cpu/a/cpu.cfs_quota_us": "500\n",
            "cpu/a/cpu.cfs_period_us": "100\n",
            "cpu/other/cpu.cfs_quota_us": "100\n",
            "cpu/other/cpu.cfs_period_us": "100\n",
        },
        5,
    ),
    "nonsense": ("0::/\nwhat\n:\n", {"cpu.max": "100 0"}, NO_QUOTA),
}


@pytest.mark.parametrize("name", QUOTAS)
def test_a_containers_quota(tenon, name):
    groups, files, wanted = QUOTAS[name]
    texts = {f"sys/fs/cgroup/{path}": text for path, text in files.items()}
    for path, text in (texts | {"proc/self/cgroup": groups}).items():
        (tenon.scratch / path).parent.mkdir(parents=True, exist_ok=True)
        (tenon.scratch / path).write_text(text)
    assert int(tenon.call("internals", tenon.scratch).stdout) == wanted


def flat_results(engine, feeds):
    return np.concatenate([result.ravel() for result in engine.run(feeds).values()])


@pytest.mark.parametrize("name", ["winograd_edges", "sums_in_chunks", "outputs_across_their_rows"])
def test_any_number_of_threads_gives_the_same_bits(tmp_path, name):
    net = CASES.net(name)
    model = net.save(tmp_path / "m.onnx")
    one, *others = (
        flat_results(api.build(model, device="cpu", threads=count), net.feeds)
        for count in (1, 2, 7)
    )
    for other in others:
        assert_array_equal(other, one)


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_an_engine_runs_in_a_forked_child(tmp_path):
    net = CASES.net("sums_in_chunks")
    with api.build(net.save(tmp_path / "m.onnx"), device="cpu", threads=3) as engine:
        want = flat_results(engine, net.feeds)
        if not (child := os.fork()):
            try:
                np.save(tmp_path / "child.npy", flat_results(engine, net.feeds))
                engine.close()
            finally:
                os._exit(0)
        assert os.waitpid(child, 0)[1] == 0
        assert_array_equal(np.load(tmp_path / "child.npy"), want)
        assert_array_equal(flat_results(engine, net.feeds), want)
