"""Convert between domain values and stored JSON documents, through a frozen JSON Schema.

`schemas/format-N.json` lists every key of every document in format N, allows no other, and never
changes. A domain class that has drifted from it raises an error on reading and on writing: a
default never stands in for a stored value.
"""

import json
from functools import cache
from pathlib import Path
from typing import Any, Self, overload

import jsonschema_rs
from pydantic import TypeAdapter

from serrata.clinic.documents.migrations import CURRENT_FORMAT, MIGRATIONS, Document

SCHEMA_DIRECTORY = Path(__file__).with_name("schemas")


class StoredDocument[T]:
    """A model attribute that keeps a value of type `T` in the JSON column `column`."""

    def __init__(self, column: str, value_type: type[T]) -> None:
        self.column, self.adapter = column, TypeAdapter(value_type)

    def __set_name__(self, owner: type, name: str) -> None:
        self.name = f"{owner.__name__}.{self.column}"

    @overload
    def __get__(self, row: None, owner: type) -> Self: ...
    @overload
    def __get__(self, row: object, owner: type) -> T: ...
    def __get__(self, row: object, owner: type) -> Any:
        if row is None:
            return self
        if (document := getattr(row, self.column)) is None:
            return None
        cached = vars(row).get(self.name)
        if cached is None or cached[0] is not document:
            cached = vars(row)[self.name] = document, self.deserialize(document)
        return cached[1]

    def __set__(self, row: object, value: T) -> None:
        setattr(row, self.column, None if value is None else self.serialize(value))

    def serialize(self, value: T) -> Document:
        """Return `value` as a document in the current format."""
        document = self.adapter.dump_python(value, mode="json")
        _get_validator().validate({self.name: document})
        return {"format": CURRENT_FORMAT, **document}

    def deserialize(self, document: Document) -> T:
        """Migrate a copy of `document` to the current format, validate it, and return its value."""
        content = dict(document)
        stored_format = content.pop("format", 1)  # Small documents had no such key in format 1.
        if stored_format not in range(1, CURRENT_FORMAT + 1):
            raise ValueError(f"{self.name} has format {stored_format!r}; upgrade Serrata")
        for version in range(stored_format + 1, CURRENT_FORMAT + 1):
            content = _migrate_node(content, read_schema(version)["properties"][self.name], version)
        _get_validator().validate({self.name: content})
        return self.adapter.validate_python(content, extra="forbid")


@cache
def read_schema(version: int) -> Document:
    return json.loads((SCHEMA_DIRECTORY / f"format-{version}.json").read_bytes())


@cache
def _get_validator() -> jsonschema_rs.Validator:
    return jsonschema_rs.validator_for(read_schema(CURRENT_FORMAT), offline=True)


def _migrate_node(node: Any, schema: Document, version: int) -> Any:
    """Migrate `node`, which `schema` describes, and then its children to format `version`."""
    if not isinstance(node, dict | list):
        return node
    schema = schema.get("anyOf", [schema])[0]  # The other alternative is null.
    if name := schema.get("$ref", "").removeprefix("#/$defs/"):
        schema, migration = read_schema(version)["$defs"][name], MIGRATIONS[version].get(name)
        if migration and isinstance(node, dict):
            node = migration(node)
    if isinstance(node, list):
        return [_migrate_node(item, schema.get("items", {}), version) for item in node]
    properties, value_schema = schema.get("properties", {}), schema.get("additionalProperties")
    return {
        key: _migrate_node(value, properties.get(key, value_schema or {}), version)
        for key, value in node.items()
    }
