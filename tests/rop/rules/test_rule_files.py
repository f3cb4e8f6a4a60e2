import tomllib

import pytest

from serrata.rop.rules.guidelines import list_guideline_names, load_guideline
from serrata.rop.rules.sources import RULES_DIRECTORY, CitedRow

FILES = [path for path in sorted(RULES_DIRECTORY.rglob("*.toml")) if path.stem != "sources"]


def find_rule_rows(value):
    """Every table that states a rule, however deeply it is nested."""
    if isinstance(value, dict) and value.keys() & {"when", "days", "text", "max_gestation", "stem"}:
        yield value
    elif isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from find_rule_rows(item)


@pytest.mark.parametrize("path", FILES, ids=lambda path: path.stem)
def test_every_rule_is_cited_and_only_ours_cite_us(path):
    rows = list(find_rule_rows(tomllib.loads(path.read_text(encoding="utf-8"))))
    assert rows
    for row in rows:
        citation, status = CitedRow(source=row["source"], status=row["status"]).get_provenance()
        assert (citation == "Serrata") == (status == "our choice"), row


@pytest.mark.parametrize("treated", [False, True])
@pytest.mark.parametrize("guideline", list_guideline_names())
def test_rules_replace_only_rules_that_exist(guideline, treated):
    rules = load_guideline(guideline).get_follow_up_rules(treated=treated)
    names = {rule.name for rule in rules}
    assert len(names) == len(rules)
    assert all(rule.replaces <= names for rule in rules)
