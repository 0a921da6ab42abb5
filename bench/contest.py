"""One model's part of the GPU benchmark: the references, the peers, and the timed runs."""

import itertools
import math
import sys
import traceback
from argparse import Namespace
from types import SimpleNamespace

import engines
import peers
import torch
from catalog import WORKLOADS, model_path
from helper import Pause
from torch import Tensor, nn
from workloads import export, load, make_inputs

import tenon

BUFFER_SETS = 3


def described(tensors: dict[str, Tensor]) -> dict[str, SimpleNamespace]:
    """Asks PyTorch once where they are. Its DLPack would add an event to every timed run."""
    return {
        name: SimpleNamespace(__cuda_array_interface__=tensor.__cuda_array_interface__)
        for name, tensor in tensors.items()
    }


class Case:
    """One batch size, with several sets of inputs and their outputs in float32."""

    def __init__(self, name: str, model: nn.Module, batch: int) -> None:
        self.parts = list(WORKLOADS[name].parts)
        self.inputs = [
            {key: x.cuda() for key, x in make_inputs(name, batch).items()}
            for _ in range(BUFFER_SETS)
        ]
        self.wanted = [model(*feeds.values()) for feeds in self.inputs]
        self.peer: peers.Peer | None = None

    def worst_error(self, results: list[Tensor]) -> float:
        sizes = self.parts or self.wanted[0].shape[1]
        errors = [
            (got - want).norm() / want.norm()
            for result, wanted in zip(results, self.wanted, strict=False)
            for got, want in zip(result.split(sizes, 1), wanted.split(sizes, 1), strict=True)
        ]
        return float(torch.stack(errors).max().item())

    def time_peer(self) -> dict[str, float]:
        if not self.peer:
            return {}
        ms = peers.median_ms(self.peer.graph.replay)
        return {"peer_ms": ms, "peer_error": self.worst_error([self.peer.result])}

    def time_engine(self, engine: tenon.Engine, is_timed: bool) -> dict[str, float]:
        results = [torch.full(y.shape, math.nan, device=y.device) for y in self.wanted]
        sets = [
            (described(x), described({"y": y})) for x, y in zip(self.inputs, results, strict=True)
        ]
        torch.cuda.synchronize()
        stream, turns = torch.cuda.Stream(), itertools.cycle(range(BUFFER_SETS))
        figures = {}
        with engine.context() as context, torch.cuda.stream(stream):

            def enqueue(index: int) -> None:
                feeds, out = sets[index]
                context.enqueue(feeds, out=out, stream=stream)

            for index in range(BUFFER_SETS):
                enqueue(index)
            if is_timed:
                figures["ms"] = peers.median_ms(lambda: enqueue(0))
                figures["changing_ms"] = peers.median_ms(lambda: enqueue(next(turns)))
            context.wait()
        return figures | {"error": self.worst_error(results)}


def add_peers(kind: str, precision: str, model: nn.Module, cases: list[Case]) -> None:
    torch.backends.cudnn.allow_tf32 = torch.backends.cuda.matmul.allow_tf32 = precision == "tf32"
    converted = peers.InType(model, torch.float16 if precision == "fp16" else torch.float32).eval()
    try:
        for case in cases:
            case.peer = peers.Peer(kind, converted, list(case.inputs[0].values()))
    except Exception:  # Tenon's own times are worth having without it.
        traceback.print_exc()


def compete(pause: Pause, name: str, batches: list[int], options: Namespace) -> None:
    torch.set_num_threads(2)
    torch.set_grad_enabled(False)
    torch.backends.cudnn.allow_tf32 = False
    model = load(name)
    if not model_path(name).exists():
        export(name, model, model_path(name))
    pause("exported")

    cases = [Case(name, model.cuda(), batch) for batch in batches]
    if options.peer != "none" and not options.check:
        add_peers(options.peer, options.precision, model, cases)
    torch.cuda.synchronize()
    torch.cuda.empty_cache()
    versions = f"torch {torch.__version__}, cuDNN {torch.backends.cudnn.version()}"
    pause(f"{torch.cuda.get_device_name()}, {versions}")

    engine = tenon.load(engines.engine_path(name, batches, options.precision), device="cuda")
    pause("loaded")

    for case in cases:
        figures = case.time_peer()
        try:
            figures |= case.time_engine(engine, is_timed=not options.check)
        except tenon.Error as error:
            print(f"{name}: {error}", file=sys.stderr, flush=True)
        pause(figures)
