"""The type of JSON that has just been read or is about to be written. Everywhere else it becomes a record."""

from typing import Any, TypeAlias

JsonObject: TypeAlias = dict[str, Any]
