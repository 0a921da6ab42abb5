"""The registry of TensorRT's own plugins, of which Tenon has EfficientNMS_TRT as an operator."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any, List

import numpy as np

from .._enums import LayerType, PluginFieldType
from .._layer import ILayer, Setting
from .._types import Object, checked
from .._writer import Writer


class PluginField:
    def __init__(
        self, name: str = "", data: Any = None, type: PluginFieldType = PluginFieldType.UNKNOWN
    ) -> None:
        self.name, self.data, self.type = name, data, type


class PluginFieldCollection(List[PluginField]):
    pass


class IPluginV2(Object):
    plugin_type = "EfficientNMS_TRT"
    plugin_version = "1"
    num_outputs = 4

    def __init__(self, fields: Iterable[PluginField]) -> None:
        self._attributes = {field.name: _value_of(field.data) for field in fields}


def _value_of(data: Any) -> Any:
    """Every field is an array, where an attribute is one number or a text."""
    if isinstance(data, (str, bytes)):
        return data if isinstance(data, str) else data.decode()
    array = np.asarray(data)
    return array.item() if array.size == 1 else array


class IPluginCreator(Object):
    name = IPluginV2.plugin_type
    plugin_version = IPluginV2.plugin_version
    plugin_namespace = ""

    def create_plugin(self, name: str, field_collection: Iterable[PluginField]) -> IPluginV2:
        return IPluginV2(field_collection)


class IPluginRegistry(Object):
    @property
    def plugin_creator_list(self) -> list[IPluginCreator]:
        return [IPluginCreator()]

    def get_plugin_creator(
        self, type: str, version: str = "1", plugin_namespace: str = ""
    ) -> IPluginCreator | None:
        is_known = (type, version) == (IPluginCreator.name, IPluginCreator.plugin_version)
        return IPluginCreator() if is_known else None

    all_creators, get_creator = plugin_creator_list, get_plugin_creator


def get_plugin_registry() -> IPluginRegistry:
    return IPluginRegistry()


def init_libnvinfer_plugins(logger: object, namespace: str) -> bool:
    """There is nothing to load: Tenon's operators are always there."""
    return True


class IPluginV2Layer(ILayer):
    type = LayerType.PLUGIN_V2
    plugin = Setting(lambda plugin: checked("plugin", plugin, IPluginV2))

    def _write(self, w: Writer, *inputs: str) -> list[str]:
        plugin = self.plugin
        return w.nodes(plugin.plugin_type, inputs, plugin.num_outputs, **plugin._attributes)
