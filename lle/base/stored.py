"""Dataclasses as plain data. Each field states its key, so that renaming a field changes no file."""

from collections.abc import Mapping
from dataclasses import MISSING, field, fields, is_dataclass
from typing import Any, TypeVar

Kind = TypeVar("Kind")
TAG = "name"  # of a class that stands where others could, which has it as its `stored_as`


def stored(key: str, default: Any = MISSING, kind: type | None = None) -> Any:
    """A field that files hold under `key`. `kind` is the class of what it holds, if that has no tag."""
    return field(default=default, metadata={"key": key, "kind": kind})


def to_data(value: Any) -> Any:
    if is_dataclass(value):
        tag = {TAG: value.stored_as} if hasattr(value, "stored_as") else {}
        return tag | {part.metadata["key"]: to_data(getattr(value, part.name)) for part in fields(value)}
    return [to_data(item) for item in value] if isinstance(value, tuple) else value


def from_data(kind: type[Kind], data: Mapping[str, Any], tagged: Mapping[str, type] | None = None) -> Kind:
    """A key that is absent leaves its field's default. One that no field has is a `KeyError`."""
    parts = {part.metadata["key"]: part for part in fields(kind)}  # type: ignore[arg-type]

    def restored(value: Any, inner: type | None) -> Any:
        if isinstance(value, list | tuple):
            return tuple(restored(item, inner) for item in value)
        if isinstance(value, dict) and inner is not dict:
            return from_data(inner or (tagged or {})[value[TAG]], value, tagged)
        return value

    own = {key: value for key, value in data.items() if not (key == TAG and hasattr(kind, "stored_as"))}
    return kind(**{parts[key].name: restored(value, parts[key].metadata["kind"]) for key, value in own.items()})
