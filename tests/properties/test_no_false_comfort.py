"""What `diff` and a CLEAR prohibition promise is held against rows that DuckDB really returns."""

import os
import re
from random import Random

import pytest
from data_estates import PEOPLE, SECRET, estate_and_change, script, secrets_read

import policycore
from policycore.decision.reader import EstateReader
from policycore.lineage.graph import Graph, Place
from policycore.lineage.visibility import exposure_of
from policycore.testing import assert_holds

# For a long run, set POLICYCORE_SEEDS to a count, or to FIRST:LAST.
SEEDS = range(*map(int, os.environ.get("POLICYCORE_SEEDS", "12").split(":")))


def source_of(value):
    table, column = SECRET.match(value).groups()
    return Place(f"c.s.{table}", column)


@pytest.mark.parametrize("seed", SEEDS)
def test_whoever_reads_a_new_value_gains_and_no_prohibition_hides_one(seed):
    parts = estate_and_change(seed)
    old, new = map(secrets_read, parts)
    before, after = (policycore.loads(script(each, lists_columns=seed % 3)) for each in parts)
    result = policycore.diff(before, after)
    change = [each for each in zip(*(p.values() for p in parts), strict=True) if len(set(each)) > 1]
    for changes, more, less in ((result.gains, new, old), (result.losses, old, new)):
        told = {pair for each in changes for pair in each.pairs()}
        assert {pair for pair in more if more[pair] - less[pair]} <= told, change
    with after.estate() as estate:
        graph = Graph(estate)
        for (person, securable), values in new.items():
            reader = EstateReader(estate, person, "")
            for source in {source_of(each) for each in values}:
                places = [each for each in graph.carriers(*source) if each.securable == securable]
                assert {exposure_of(reader, graph, source, each) for each in places} - {"masked"}
    for person in PEOPLE:
        values = set().union(*(found for (who, _), found in new.items() if who == person))
        for table, column in set(map(source_of, values)):
            with pytest.raises(AssertionError, match="does not hold"):
                claim = f"ASSERT NOBODY IN just_{person} SEES {table}.{column} CLEAR"
                assert_holds(after, claim)


@pytest.mark.parametrize("seed", SEEDS)
def test_reformatting_changes_nothing(seed):
    parts, random = estate_and_change(seed)[0], Random(seed)

    def respelled(match):
        word = match[0]
        if word.isspace():
            return random.choice([" ", "\n  ", " /* so */ ", " -- so\n"])
        if word in ("x", "y", "k"):
            return f"my_{word}"
        if word in ("t", "u", "v", "w", "copy", "sink", "acl"):
            is_qualifier = match.string[match.end() :].startswith(".")
            return word if is_qualifier else random.choice([word, f"s.{word}", f"`c`.S.{word}"])
        is_exact = word[0] in "'`" or word in ("hr", "interns")
        return word if is_exact else random.choice([word.upper(), word.lower()])

    bodies = {
        name: sql
        if "GRANT" in sql or "ADD USER" in sql
        else re.sub(r"'[^']*'|`[^`]*`|\w+|\s+", respelled, sql)
        for name, sql in parts.items()
    }
    result = policycore.diff(
        *(policycore.loads(script(each, seed % 3)) for each in (parts, bodies))
    )
    assert not result, str(result)
