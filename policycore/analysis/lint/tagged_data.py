"""Findings about where tagged data goes."""

from collections.abc import Iterator

from policycore.analysis.lint.findings import Finding
from policycore.analysis.lint.protections import is_sensitive
from policycore.language.quoting import quote, quote_string
from policycore.lineage import governed
from policycore.lineage.graph import ANY, Graph, Place
from policycore.metastore.estate import Estate


def tagged_into_untagged(estate: Estate) -> Iterator[Finding]:
    """A copy is out of reach of the masks on its source. A view is not, and so is no finding."""
    graph = Graph(estate, governed.writes(estate))
    sensitive = {
        Place(table, column): (key, value)
        for table, column, key, value, _ in sorted(estate.facts.all_column_tags(), reverse=True)
        if is_sensitive(key, value)
    }
    first_source: dict[Place, tuple[Place, str]] = {}
    for verb in ("flows", "may flow"):
        for source in sorted(sensitive):
            for place in graph.reached_from([source], is_certain=verb == "flows"):
                first_source.setdefault(place, (source, verb))
    for (table, column), (source, verb) in sorted(first_source.items()):
        is_filled = graph.step(table).links(column)  # and not merely masked by what reads a secret
        if (table, column) in sensitive or not (is_filled and _is_untagged_copy(estate, table)):
            continue
        key, value = sensitive[source]
        target = table if column == ANY else f"{table}.{column}"
        message = f"{'.'.join(source)} is tagged {key}, and {verb} into {target}, which is not"
        altered = "" if column == ANY else f" ALTER COLUMN {quote(column)}"
        tags = f"SET TAGS ({quote_string(key)} = {quote_string(value)})"
        fix = f"ALTER {estate.as_sql(table)}{altered} {tags};"
        yield Finding(estate.facts.created_at(table), "PC404", message, fix)


def _is_untagged_copy(estate: Estate, table: str) -> bool:
    return estate.evaluator.holds("is_a", table, "stored") and not any(
        is_sensitive(key, value) for key, value in estate.facts.tags(table).items()
    )
