"""tenon.ray on a cluster of two nodes. `make test-ray` runs this with only a loopback network."""

import json
import secrets
import socket
import subprocess
import sys
import tempfile
import urllib.error
import urllib.request
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import psutil
import pytest
from doc_examples import blocks, furnish
from nets import Net, reference

import tenon

ROWS, ADDRESS = 10_000, "127.0.0.1:6379"
RAY = Path(sys.executable).with_name("ray")


@pytest.fixture(scope="module")
def ray(python_environment):
    assert [name for _, name in socket.if_nameindex() if psutil.net_if_stats()[name].isup] == ["lo"]
    settings = {"RAY_USAGE_STATS_ENABLED": "0", "PYTHONPATH": python_environment["PYTHONPATH"]}
    settings |= {"RAY_AUTH_MODE": "token", "RAY_AUTH_TOKEN": secrets.token_hex()}
    with pytest.MonkeyPatch.context() as patch, tempfile.TemporaryDirectory() as folder:
        for name, value in (settings | {"RAY_TMPDIR": folder}).items():
            patch.setenv(name, value)
        import ray

        start = [RAY, "start", "--disable-usage-stats", "--num-cpus=2"]
        start += ["--object-store-memory=200000000"]
        head = ["--head", "--include-dashboard=false", "--node-ip-address=127.0.0.1"]
        for role in (head, [f"--address={ADDRESS}", "--node-ip-address=127.0.0.2"]):
            subprocess.run([*start, *role], check=True, timeout=120)
        ray.init(ADDRESS)
        assert len([node for node in ray.nodes() if node["Alive"]]) == 2
        yield ray
        ray.shutdown()
        subprocess.run([RAY, "stop", "--force"], check=False, timeout=60)


@pytest.fixture
def tenon_ray(ray):
    from tenon import ray as module

    return module


def features(ids):
    return np.sin(np.outer(ids, np.arange(1, 17))).astype(np.float32)


def layers(batch):
    net = Net()
    x = net.input(name="x", values=features(range(batch or 1)), dynamic=None if batch else {0: "n"})
    hidden = net.Tanh(net.MatMul(x, net.normal(16, 64)))
    return net.finish(net.MatMul(hidden, net.normal(64, 4), name="y")).model()


def mappers():
    """Each running actor's process, and that of its node."""
    processes = psutil.process_iter(["cmdline"])
    return {p: p.ppid() for p in processes if "MapWorker" in " ".join(p.info["cmdline"] or ())}


def test_every_row_comes_back_once_although_a_worker_is_killed(ray, tenon_ray, tmp_path):
    tenon.build(layers(batch=24), device="cpu").save(engine := tmp_path / "engine")
    gate = tmp_path / "gate"

    def with_features(batch):
        import time

        # The later rows wait for the kill, so that it is sure to happen on the way.
        for _ in range(1200):
            if batch["id"][0] < ROWS // 2 or gate.exists():
                break
            time.sleep(0.1)
        return batch | {"x": np.sin(np.outer(batch["id"], np.arange(1, 17))).astype(np.float32)}

    rows = ray.data.range(ROWS, override_num_blocks=50).map_batches(
        with_features, batch_size=None, num_cpus=0.5
    )
    mapped = tenon_ray.map_dataset(engine, rows, actors=3)
    engine.unlink()
    batches, before, after = [], None, set()
    for batch in mapped.iter_batches(batch_size=None, prefetch_batches=0):
        batches.append(batch)
        if before is None and len(batches) >= 5 and len(mappers()) == 3:
            before, done = mappers(), sum(len(batch["id"]) for batch in batches)
            (victim := next(iter(before))).kill()
            gate.touch()
        after |= set(mappers())

    assert len(set(before.values())) == 2, "both nodes had actors"
    assert done <= ROWS // 2 and not victim.is_running() and after - set(before)
    ids, y = (np.concatenate([batch[name] for batch in batches]) for name in ("id", "y"))
    np.testing.assert_array_equal(np.sort(ids), np.arange(ROWS))
    want = reference(layers(batch=None), {"x": features(ids)})["y"]
    np.testing.assert_allclose(y, want, atol=1e-4)


def test_the_default_pool_and_plugins(ray, tenon_ray, pytestconfig):
    library, net = pytestconfig.getoption("build") / "sample_plugins.so", Net()
    net.finish(net.Relay(net.input(1, 16, name="x", dynamic={0: "n"}), domain="test", name="y"))
    with tenon.load_plugin(library):
        engine = tenon.build(net.model(), device="cpu")
    rows = ray.data.from_numpy(features(range(100))).rename_columns({"data": "x"})
    got = tenon_ray.map_dataset(engine, rows, plugins=[library]).take_batch(100)
    np.testing.assert_array_equal(got["y"], features(range(100)))


def test_mistakes_are_refused_before_any_actor_starts(ray, tenon_ray):
    engine, x = tenon.build(layers(batch=None), device="cpu"), features([0])[0]
    for source, rows, options, fact in [
        (engine, [{"image": x}], {}, "input 'x' is not among the columns: \\['image'\\]"),
        (engine, [{"x": x, "y": 1}], {}, "would replace the column"),
        (engine, [{"x": x}], {"device": "cuda:1"}, "Ray chooses"),
        (engine, [{"x": x}], {"batch_size": 0}, "batch_size"),
        ("absent.engine", [{"x": x}], {}, "No such file"),
    ]:
        with pytest.raises(tenon.Error, match=fact):
            tenon_ray.map_dataset(source, ray.data.from_items(rows), **options)


def post(body):
    request = urllib.request.Request("http://127.0.0.1:8000/", body)
    try:
        with urllib.request.urlopen(request, timeout=60) as reply:
            return reply.status, json.load(reply)
    except urllib.error.HTTPError as refusal:
        return refusal.code, json.load(refusal)


def test_a_bad_request_harms_no_other_in_its_batch(ray, tenon_ray):
    net, table = Net(), np.float32([0, 10, 20, np.inf])
    ids = net.input(1, 2, dtype=np.int64, name="ids", dynamic={0: "n"})
    size = net.Expand(net.Gather(net.Shape(ids), 0), net.Shape(ids), name="batch")
    engine = tenon.build(net.finish([net.Gather(table, ids, name="rows"), size]).model())
    # It waits until the batch is full, so each round of requests is one batch.
    handle = ray.serve.run(tenon_ray.deployment(engine, batch_size=6, batch_wait=30))
    good = [json.dumps({"ids": [index % 3, 3]}).encode() for index in range(6)]
    bad = [b'{"ids": [0, 9]}', b'{"ids": [0]}', b"[]"]
    with ThreadPoolExecutor(6) as pool:
        for index, reply in enumerate(pool.map(post, good)):
            assert reply == (200, {"rows": [index % 3 * 10, None], "batch": [6, 6]})
        replies = list(pool.map(post, good[:3] + bad))
    assert [(code, body["rows"][0]) for code, body in replies[:3]] == [(200, n) for n in table[:3]]
    for (code, body), fact in zip(replies[3:], ["9", "is [2]", "must be a dict"], strict=True):
        assert code == 400 and fact in body["error"]
    assert post(b"{")[0] == 400

    *fine, refused = [handle.run.remote({"ids": np.int64([n, 1])}) for n in (0, 1, 2, 0, 1, 7)]
    assert [call.result()["rows"][0] for call in fine] == [0, 10, 20, 0, 10]
    with pytest.raises(tenon.ArgumentError, match="7"):
        refused.result()
    ray.serve.shutdown()


def test_the_docs_examples(ray, tmp_path, monkeypatch, capsys):
    furnish(tmp_path)
    monkeypatch.chdir(tmp_path)
    tenon.build("digits.onnx", device="cpu").save("digits.engine")
    exec("".join(blocks("docs/ray.md", "python")), names := {})
    ray.serve.shutdown()
    assert "[0 1 2 3 4 5 6 7 8 9]" in capsys.readouterr().out and names["scores"].shape == (10,)
