"""The reader of YAML that bundles, dbt and Terraform share."""

import pytest
import yaml

from policycore.errors import Origin
from policycore.yaml_documents import BadYaml, parse_yaml

SCALARS = "[no, 007, 1.5, true, '1', ~, '', 2024-01-02, !!str 3]"
MERGE = "a: &a {x: a, y: a}\nb: &b {x: b, y: b}\nc:\n  y: c\n  <<: [*a, *b]\n"
ALIASES = "a0: &a0 [x]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(40))
CHAIN = "a0: &a0 [x]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}]\n" for n in range(200))


def test_scalars_stay_text_unless_types_are_asked_for():
    assert parse_yaml(SCALARS, "f") == [
        "no",
        "007",
        "1.5",
        "true",
        "1",
        None,
        "",
        "2024-01-02",
        "3",
    ]
    assert parse_yaml(SCALARS, "f", typed=True) == [
        False,
        7,
        1.5,
        True,
        "1",
        None,
        "",
        "2024-01-02",
        "3",
    ]
    assert parse_yaml("{on: 1, 2: 3, null: 4}", "f", typed=True) == {"on": 1, "2": 3, "null": 4}


def test_which_merged_mapping_wins():
    assert parse_yaml(MERGE, "f") == yaml.safe_load(MERGE)
    assert parse_yaml(MERGE, "f", last_merge_wins=True)["c"] == {"x": "b", "y": "c"}


def test_mappings_and_keys_know_their_lines():
    merged = parse_yaml(MERGE, "f")["c"]
    assert merged.origin == Origin("f", 4)
    assert [merged.origin_of(key).line for key in "xy"] == [1, 4]


def test_an_alias_is_a_copy():
    document = parse_yaml("a: &a {x: [1]}\nb: *a", "f")
    document["b"]["x"].append("2")
    assert document["a"] == {"x": ["1"]}


@pytest.mark.parametrize(
    ("text", "value"),
    [("", None), ("# only\n", None), ("---\na: 1\n---\n", {"a": "1"}), ("a: 1\na: 2", {"a": "2"})],
)
def test_what_the_tools_tolerate(text, value):
    assert parse_yaml(text, "f") == value


@pytest.mark.parametrize(
    ("text", "line", "cause"),
    [
        ("a: 1\nb: c: d", 2, "not valid YAML"),
        ("é: 1\nb: \x01", 2, "control character"),
        ("a: 1\n---\nb: 2", 2, "one document"),
        ("a: 1\n[b]: 2", 2, "key must be text"),
        ("a: 1\n<<: 2", 2, "<< takes"),
        ("a: !!int x", 1, "its YAML type"),
        ("a: &a [*a]", 1, "nested in"),
        ("[" * 200_000, 1, "nest"),
        (CHAIN, 100, "nest 100 deep"),
        (ALIASES, 18, "aliases written out"),
    ],
    ids=range(10),
)
def test_bad_yaml_is_refused_at_its_line(text, line, cause):
    with pytest.raises(BadYaml, match=cause) as raised:
        parse_yaml(text, "f", typed=True)
    assert raised.value.at(Origin("elsewhere")).origin[:2] == ("f", line)
