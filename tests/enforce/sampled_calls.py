"""Calls of each entry in the table of translations, on awkward values of its parameters' types."""

import random

from policycore.sql import builtins
from policycore.translation import registry

_WRITTEN = {
    "boolean": "TRUE; FALSE",
    "tinyint": "0; 1; -1; 127; -128",
    "smallint": "0; 2; -3; 32767; -32768",
    "int": "0; 1; -1; 2; 3; -2; 7; 12; 31; 64; 100; -100; 2024",
    "bigint": "0; 1; -1; 5; 255; -300; 1700000000; 4294967296; 9223372036854775807; -9223372036854775808",
    "float": "0; 1.5; -2.5; 0.1; 1e10; 'NaN'",
    "double": "0; 1; -1; 0.5; 2.5; -2.5; 0.1; 1234.5678; 1e-5; 1e15; -1e300; 'NaN'; 'Infinity'",
    "decimal(9,3)": "0; 1; -0.5; 2.5; 2.675; -17.125; 999999.999",
    "string": r"''; ' '; 'a'; 'abc'; 'Ab cD'; '  a b  '; 'a,b,,c'; '12'; '-1.5'; 'é中😀'; 'Straße İ'; 'a\nb'; 'a.b*'; '%_\\'; '2024-02-29'; 'aaa'",
    "binary": "X''; X'00'; X'616263'; X'FF80'",
    "date": "'2024-02-29'; '2023-12-31'; '2021-01-03'; '1969-12-31'; '1900-03-01'; '2000-01-31'; '0987-06-05'",
    "timestamp": "'2024-02-29 13:45:06.789012'; '1969-12-31 23:59:59.5'; '2021-01-03'; '2023-03-31 00:00:01'",
    "timestamp_ntz": "'2024-02-29 13:45:06.789012'; '1969-12-31 23:59:59.5'; '2021-03-14 02:30:00'",
    "time": "TIME'00:00:00'; TIME'13:45:06.789012'; TIME'23:59:59.5'",
    "interval year to month": "INTERVAL 1 MONTH; INTERVAL '-1-2' YEAR TO MONTH; INTERVAL 0 YEAR",
    "interval day to second": "INTERVAL 1 DAY; INTERVAL '-1 02:03:04.5' DAY TO SECOND; INTERVAL 90 MINUTE",
    "variant": """parse_json('{"b": [1, null], "a": "x"}'); parse_json('null'); parse_json('1.50'); parse_json('"s"')""",
    "array<int>": "array(); array(1); array(3, 1, 2, 1); array(2, NULL, 2, NULL); array(NULL)",
    "array<string>": "array(); array(''); array('b', 'a', 'b'); array('a', NULL)",
    "array<double>": "array(); array(1.5, -2); array(double('NaN'), 0, NULL)",
    "array<float>": "array(); array(1.5, -2); array(0, 0); array(3, NULL)",
    "array<array<int>>": "array(); array(array(1, 2), array(1, NULL), array()); array(array(1), NULL)",
    "map<string,int>": "map(); map('a', 1, 'b', NULL); map('abc', 2)",
    "map<int,int>": "map(); map(2, 1, 1, NULL); map(3, 2)",
    "struct<a:int,b:string>": "struct(1, 'x'); struct(NULL, 'y'); struct(1, NULL)",
}
SAMPLES = {
    kind: [f"CAST({each} AS {kind})" for each in (*listed.split("; "), "NULL")]
    for kind, listed in _WRITTEN.items()
}
_STANDING_FOR = {
    "N": ["int", "bigint", "double", "decimal(9,3)", "tinyint", "float"],
    "I": ["int", "bigint", "tinyint", "smallint"],
    "D": ["decimal(9,3)"],
    "decimal": ["decimal(9,3)"],
    "year_month": ["interval year to month"],
    "day_time": ["interval day to second"],
    "array": ["array<int>", "array<string>", "array<double>", "array<array<int>>"],
    "map": ["map<string,int>", "map<int,int>"],
    "struct": ["struct<a:int,b:string>"],
}
_ANY = ["int", "int", "string", "string", "double", "decimal(9,3)", "date", "array<int>"]
_NOT_SAMPLED = builtins.RANDOM | {
    "now",
    "current_timestamp",
    "localtimestamp",
    "current_time",
    "localtime",
    "unix_timestamp",
}
# Spark promises no order of these, or no choice among rows that tie.
_NOT_SAMPLED |= {"collect_set", "collect_union", "max_by", "min_by", "mode"}


def sampled_calls(seed, each, names=None):
    """Queries, `each` for every overload. Arguments are columns, unless they must be constants."""
    for name in sorted(names or registry.translated_names() & builtins.ALLOWED - _NOT_SAMPLED):
        chance = random.Random(f"{seed} {name}")
        for overload in registry.overloads(name):
            yield from filter(None, (_call(name, overload, chance) for _ in range(each)))


def _call(name, overload, chance):
    parameters = []
    for parameter in overload.parameters:
        if parameter.default and chance.random() < 0.4:
            break
        parameters += [parameter] * (chance.randint(1, 2) if parameter.is_repeated else 1)
    chosen = {}
    kinds = [_kind(each.pattern, chosen, chance) for each in parameters]
    if not all(kind in SAMPLES for kind in kinds):
        return None
    is_over_rows = name in builtins.AGGREGATE | builtins.WINDOW
    rows = [
        [str(row), *(chance.choice(SAMPLES[kind]) for kind in kinds)]
        for row in range(chance.choice([1, 2, 5]) if is_over_rows else 1)
    ]
    columns = [f"c{number}" for number in range(len(kinds))]
    arguments = [
        rows[0][n + 1] if each.is_constant else columns[n] for n, each in enumerate(parameters)
    ]
    over = " OVER (ORDER BY n)" * (name in builtins.WINDOW)
    listed = ", ".join(f"({', '.join(row)})" for row in rows)
    return f"SELECT {name}({', '.join(arguments)}){over} FROM VALUES {listed} AS t({', '.join(['n', *columns])})"


def _kind(pattern, chosen, chance):
    if pattern.parts:
        return f"{pattern.name}<{','.join(_kind(each, chosen, chance) for each in pattern.parts)}>"
    if pattern.name.isupper():
        return chosen.setdefault(pattern.name, chance.choice(_STANDING_FOR.get(pattern.name, _ANY)))
    return chance.choice(
        _ANY if pattern.name == "any" else _STANDING_FOR.get(pattern.name, [pattern.name])
    )
