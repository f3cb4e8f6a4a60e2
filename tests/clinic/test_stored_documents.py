"""The domain classes match the frozen schema, and a document that does not match is rejected."""

import copy
import json
import sqlite3
import zipfile
from contextlib import closing
from dataclasses import make_dataclass
from pathlib import Path

import pytest
from django.apps import apps
from pydantic import TypeAdapter

from serrata.clinic.documents.codec import SCHEMA_DIRECTORY, StoredDocument, read_schema
from serrata.clinic.documents.migrations import CURRENT_FORMAT, MIGRATIONS
from serrata.clinic.models import EyeExam, RetainedAlarm, Signature
from serrata.rop.findings import ARop, Findings

FIXTURES = Path(__file__).parents[1] / "fixtures"
DOCUMENTS = {
    attribute.name: (model, attribute)
    for model in apps.get_models()
    for attribute in vars(model).values()
    if isinstance(attribute, StoredDocument)
}
STRUCTURAL_KEYWORDS = {"$ref", "type", "enum", "const", "anyOf", "items", "prefixItems"}
STRUCTURAL_KEYWORDS |= {"properties", "additionalProperties", "propertyNames"}


def make_strict(schema):
    """Keep only the structure of `schema`, require every key, and allow no other."""
    if isinstance(schema, list):
        return [make_strict(item) for item in schema]
    if not isinstance(schema, dict):
        return schema
    if "properties" not in schema:
        return {key: make_strict(schema[key]) for key in schema if key in STRUCTURAL_KEYWORDS}
    properties = {key: make_strict(value) for key, value in schema["properties"].items()}
    strict = {"type": "object", "additionalProperties": False, "required": sorted(properties)}
    return strict | {"properties": properties}


def generate_schema():
    inputs = [(name, "serialization", stored.adapter) for name, (_, stored) in DOCUMENTS.items()]
    roots, shared = TypeAdapter.json_schemas(inputs)
    return {
        "properties": {name: make_strict(root) for (name, _), root in sorted(roots.items())},
        "$defs": {name: make_strict(schema) for name, schema in shared["$defs"].items()},
    }


def format_schema(value, indent=""):
    """Format JSON with one line for each property."""
    if not isinstance(value, dict) or (
        "properties" not in value and not all(isinstance(item, dict) for item in value.values())
    ):
        return json.dumps(value)
    inner = indent + "  "
    items = (f'{inner}"{key}": {format_schema(item, inner)}' for key, item in value.items())
    return "{\n" + ",\n".join(items) + f"\n{indent}}}"


def resolve_references(node, definitions):
    """Inline each `$ref`, so that renaming a class changes nothing."""
    if isinstance(node, list):
        return [resolve_references(item, definitions) for item in node]
    if not isinstance(node, dict):
        return node
    node = definitions[node["$ref"].removeprefix("#/$defs/")] if "$ref" in node else node
    return {key: resolve_references(value, definitions) for key, value in node.items()}


def test_the_domain_classes_match_the_frozen_schema():
    generated, path = generate_schema(), SCHEMA_DIRECTORY / f"format-{CURRENT_FORMAT}.json"
    if not path.exists():
        path.write_text(format_schema(generated) + "\n")
        pytest.fail(f"Wrote {path}. Review it, commit it, and run this test again.")
    actual, expected = (
        resolve_references(schema["properties"], schema["$defs"])
        for schema in (generated, read_schema(CURRENT_FORMAT))
    )
    assert actual == expected, "A stored class changed. Add a migration: see CONTRIBUTING.md."


@pytest.mark.parametrize("version", MIGRATIONS)
def test_every_migration_names_a_definition(version):
    assert MIGRATIONS[version].keys() <= read_schema(version)["$defs"].keys()


@pytest.fixture(scope="module")
def format_1_documents(tmp_path_factory):
    """Return the documents of the release's backup, by the name of their attribute."""
    with zipfile.ZipFile(FIXTURES / "format-1" / "clinic.zip") as backup:
        path = backup.extract("database", tmp_path_factory.mktemp("backup"))
    documents = {}
    with closing(sqlite3.connect(path)) as database:
        for name, (model, stored) in DOCUMENTS.items():
            table = model._meta.db_table
            if stored.column in (row[1] for row in database.execute(f"PRAGMA table_info({table})")):
                rows = database.execute(f"SELECT {stored.column} FROM {table} ORDER BY id")
                documents[name] = [json.loads(text) for (text,) in rows if text]
    return documents


def assert_contains(migrated, original):
    """Assert that every value in `original` is in `migrated`, at the same path."""
    if isinstance(original, dict):
        for key in original.keys() - {"format"}:
            assert_contains(migrated[key], original[key])
    elif isinstance(original, list) and all(isinstance(item, str) for item in original):
        assert sorted(migrated) == sorted(original)  # A set is stored in any order.
    elif isinstance(original, list):
        for pair in zip(migrated, original, strict=True):
            assert_contains(*pair)
    else:
        assert migrated == original


def test_migration_keeps_every_stored_value(format_1_documents):
    assert len(format_1_documents) == 6
    for name, documents in format_1_documents.items():
        _, stored = DOCUMENTS[name]
        assert documents, name
        for document in documents:
            original = copy.deepcopy(document)
            value = stored.deserialize(document)
            migrated = stored.serialize(value)
            assert document == original and migrated["format"] == CURRENT_FORMAT
            assert stored.deserialize(migrated) == value
            assert_contains(migrated, original)


def test_migration_separates_the_sentences_of_a_rule(format_1_documents):
    record = Signature.record.deserialize(format_1_documents["Signature.record_json"][0])
    advice, agreed = record.eyes["left"].advice, record.eyes["left"].agreed
    assert advice.reason == "Aggressive ROP."
    assert advice.instruction == "Treat within 2 days, 3 at the latest."
    assert agreed.summary == "Aggressive ROP (zone I, stage 1, plus disease, A-ROP confirmed)."


@pytest.mark.parametrize("new_key", ["aggressive_rop", None])
def test_a_renamed_or_missing_key_is_an_error(format_1_documents, new_key):
    record = copy.deepcopy(format_1_documents["Signature.record_json"][0])
    findings = record["eyes"]["left"]["analysis"]["findings"]
    assert findings.pop("a_rop") == "confirmed"
    findings.update({new_key: "confirmed"} if new_key else {})
    with pytest.raises(ValueError, match=r"a_rop|aggressive_rop"):
        Signature.record.deserialize(record)


def test_a_renamed_domain_field_cannot_be_read_or_written():
    names = [name for name in vars(Findings()) if name != "a_rop"]
    fields = [*((name, object, None) for name in names), ("aggressive_rop", ARop, ARop.NO)]
    renamed_class = make_dataclass("Findings", fields)
    stored = StoredDocument("findings_json", renamed_class)
    stored.__set_name__(RetainedAlarm, "findings")
    with pytest.raises(ValueError, match="a_rop"):
        stored.deserialize(RetainedAlarm.findings.serialize(Findings(a_rop="confirmed")))
    with pytest.raises(ValueError):
        stored.serialize(renamed_class(**{name: getattr(Findings(), name) for name in names}))


def test_a_newer_format_is_an_error():
    with pytest.raises(ValueError, match="upgrade Serrata"):
        EyeExam.verdict.deserialize({"format": CURRENT_FORMAT + 1})


def test_an_attribute_follows_its_column():
    alarm = RetainedAlarm()
    alarm.findings = Findings(stage="3")
    assert alarm.findings.stage == {"3"}
    alarm.findings_json = alarm.findings_json | {"stage": ["2"]}
    assert alarm.findings.stage == {"2"}
