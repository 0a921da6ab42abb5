"""From a network and its settings to an engine."""

from __future__ import annotations

import json
import operator
import weakref
from typing import Any, Literal

from ... import _build
from ..._errors import ArgumentError, Error
from .. import _device
from ._config import IBuilderConfig, IOptimizationProfile
from ._engine import MAX_BATCH_KEY, NAME_KEY, PROFILES_KEY, ICudaEngine, Profile
from ._enums import BuilderFlag, Severity
from ._graph import Graph
from ._logger import ILogger, report
from ._network import INetworkDefinition
from ._types import IHostMemory, Object, alias, checked, getter, setter


def _precision(config: IBuilderConfig, logger: ILogger) -> Literal["tf32", "fp32", "fp16"]:
    if config.get_flag(BuilderFlag.INT8):
        logger.log(Severity.WARNING, "Tenon does not calibrate for INT8, so it builds float16")
    if config.get_flag(BuilderFlag.INT8) or config.get_flag(BuilderFlag.FP16):
        return "fp16"
    return "tf32" if config.get_flag(BuilderFlag.TF32) else "fp32"


def _batch_profile(graph: Graph, most: int) -> Profile:
    shapes = {tensor.name: graph.find(tensor)[1] for tensor in graph.inputs}
    return {name: [(1, *shape), (most, *shape), (most, *shape)] for name, shape in shapes.items()}


def _given_profiles(graph: Graph, config: IBuilderConfig) -> list[Profile]:
    shapes = {tensor.name: graph.find(tensor)[1] for tensor in graph.inputs}
    profiles = []
    for index, given in enumerate(profile._shapes for profile in config._profiles):
        for name in given.keys() - shapes.keys():
            graph.logger.log(Severity.WARNING, f"profile {index} has '{name}', which is no input")
        for name, shape in shapes.items():
            if -1 in shape and name not in given:
                raise ArgumentError(
                    f"input '{name}' {shape} is dynamic, but not in profile {index}"
                )
            if name in given and len(given[name][0]) != len(shape):
                raise ArgumentError(
                    f"input '{name}' is {shape}, but {given[name][1]} in profile {index}"
                )
        profiles.append({name: given.get(name, [shape] * 3) for name, shape in shapes.items()})
    return profiles


def _bounds(profiles: list[Profile], which: int, pick: Any) -> dict[str, tuple[int, ...]]:
    """The least or the greatest size of each axis in any profile."""
    return {
        name: tuple(
            pick(profile[name][which][axis] for profile in profiles)
            for axis in range(len(shapes[0]))
        )
        for name, shapes in (profiles[0].items() if profiles else ())
    }


def _narrowed(graph: Graph, least: Any, most: Any) -> dict[str, list[int]]:
    """As in TensorRT, an axis to which the profiles allow one size is not dynamic."""
    shapes = {}
    for tensor in graph.inputs if least else ():
        low, high = least[tensor.name], most[tensor.name]
        shape = (*[-1] * graph.batch_axes, *graph.find(tensor)[1])
        shapes[tensor.name] = [
            low[axis] if size < 0 and low[axis] == high[axis] else size
            for axis, size in enumerate(shape)
        ]
    return shapes


class Builder(Object):
    # The CPU, too, takes every precision.
    platform_has_fast_fp16 = platform_has_fast_int8 = platform_has_tf32 = True
    num_DLA_cores = 0
    # For build_cuda_engine, which has no config.
    max_workspace_size = 0
    fp16_mode = int8_mode = strict_type_constraints = debug_sync = False
    int8_calibrator = None
    min_find_iterations = average_find_iterations = 1

    half2_mode = alias("fp16_mode")
    get_max_batch_size, set_max_batch_size = getter("max_batch_size"), setter("max_batch_size")
    set_max_workspace_size = setter("max_workspace_size")
    set_fp16_mode = set_half2_mode = setter("fp16_mode")
    set_int8_mode, set_int8_calibrator = setter("int8_mode"), setter("int8_calibrator")

    def __init__(self, logger: ILogger) -> None:
        self._logger = checked("logger", logger, ILogger)
        self._max_batch_size: int | None = None
        self._graphs: weakref.WeakSet[Graph] = weakref.WeakSet()

    @property
    def logger(self) -> ILogger:
        return self._logger

    @property
    def max_batch_size(self) -> int:
        return 1 if self._max_batch_size is None else self._max_batch_size

    @max_batch_size.setter
    def max_batch_size(self, size: int) -> None:
        self._max_batch_size = operator.index(size)
        for graph in self._graphs:
            graph.assume_implicit_batch()

    def create_network(self, flags: int = 0) -> INetworkDefinition:
        network = INetworkDefinition(self._logger, operator.index(flags))
        self._graphs.add(network._graph)
        if self._max_batch_size is not None:
            network._graph.assume_implicit_batch()
        return network

    def create_builder_config(self) -> IBuilderConfig:
        return IBuilderConfig()

    def create_optimization_profile(self) -> IOptimizationProfile:
        return IOptimizationProfile()

    def build_cuda_engine(self, network: INetworkDefinition) -> ICudaEngine | None:
        config = IBuilderConfig()
        config.max_workspace_size = self.max_workspace_size
        if self.fp16_mode:
            config.set_flag(BuilderFlag.FP16)
        if self.int8_mode:
            config.set_flag(BuilderFlag.INT8)
        checked("network", network, INetworkDefinition)._graph.assume_implicit_batch()
        return self.build_engine(network, config)

    def build_engine(
        self, network: INetworkDefinition, config: IBuilderConfig
    ) -> ICudaEngine | None:
        checked("network", network, INetworkDefinition)
        try:
            return self._build(network, checked("config", config, IBuilderConfig))
        except Error as error:
            report(self._logger, error)
            return None

    build_engine_with_config = build_engine

    def build_serialized_network(
        self, network: INetworkDefinition, config: IBuilderConfig
    ) -> IHostMemory | None:
        engine = self.build_engine(network, config)
        return None if engine is None else engine.serialize()

    def _build(self, network: INetworkDefinition, config: IBuilderConfig) -> ICudaEngine:
        graph = network._graph
        if not graph.outputs:
            raise ArgumentError("the network has no outputs; mark one with mark_output")
        metadata = {NAME_KEY: network.name}
        if not graph.batch_axes:
            profiles = _given_profiles(graph, config)
            metadata[PROFILES_KEY] = json.dumps(profiles)
        elif self.max_batch_size < 1:
            raise ArgumentError(f"max_batch_size is {self.max_batch_size}, but must be at least 1")
        else:
            profiles = [_batch_profile(graph, self.max_batch_size)]
            metadata[MAX_BATCH_KEY] = str(self.max_batch_size)
        least, most = _bounds(profiles, 0, min), _bounds(profiles, 2, max)
        with graph.finished(_narrowed(graph, least, most)) as outputs:
            engine = _build.build(
                graph.network,
                outputs=outputs,
                precision=_precision(config, self._logger),
                keep_fp32=graph.float32_nodes(),
                shapes={name: [profile[name][1] for profile in profiles] for name in least},
                min_shapes=least,
                max_shapes=most,
                workspace=config.max_workspace_size,
                metadata=metadata,
                device=_device.name(),
            )
        return ICudaEngine(engine, self._logger)
