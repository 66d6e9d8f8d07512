"""Times `search` and `describe`. Each table has a comment and ten columns, two with comments."""

import random
import sys

from estate import SHAPES, generate
from report import duration, print_table, seconds, verify

import policycore

SYLLABLES = [consonant + vowel for consonant in "bcdfglmnprstv" for vowel in "aeiou"]
QUERIES = {
    "A word": "customer",
    "Two words": "customer email",
    "A typo": "custmer",
    "One letter": "c",
}


def described_estate(size):
    rng, estate = random.Random(1), generate(SHAPES[size], 1)
    words = ["customer", "email", *("".join(rng.choices(SYLLABLES, k=3)) for _ in range(2000))]
    columns = sorted({"_".join(rng.choices(words, k=2)) for _ in range(5000)})

    def comment(length):
        return f"COMMENT '{' '.join(rng.choices(words, k=length))}'"

    def described(statement):
        if not statement.startswith("CREATE TABLE"):
            return statement
        listed = (f"{c} INT {comment(5) * (n < 2)}" for n, c in enumerate(rng.sample(columns, 10)))
        return (
            f"CREATE TABLE {statement.split()[2].rstrip(';')} ({', '.join(listed)}) {comment(10)};"
        )

    sql = "\n".join(map(described, estate.statements()))
    return estate, policycore.loads(f"{sql}\nCREATE USER newcomer;")


def measure(size):
    estate, engine = described_estate(size)
    table, where = estate.tables[0], {"workspace": estate.workspaces[0]}
    times = {"The first search": seconds(lambda: engine.search("customer"))}
    for label, text in QUERIES.items():
        times[label] = seconds(
            lambda t=text: engine.search(t, principal=estate.users[0], **where), 5
        )
    times["One letter, for someone who sees nothing"] = seconds(
        lambda: engine.search("c", principal="newcomer", **where), 5
    )
    engine.execute(f"COMMENT ON TABLE {table} IS 'xylophone'")
    times["The first search after a change"] = seconds(lambda: engine.search("xylophone"))
    verify([each.name for each in engine.search("xylophone")] == [table], "the new comment")
    times["`describe` of a table"] = seconds(lambda: engine.describe(table), 5)
    return times


if __name__ == "__main__":
    sizes = sys.argv[1:] or ["1k", "100k"]
    results = [measure(size) for size in sizes]
    rows = ([label, *(duration(each[label]) for each in results)] for label in results[0])
    print_table(["", *(f"{size} tables" for size in sizes)], rows)
