"""Whether a mask or a row filter is the same in two estates."""

from collections.abc import Hashable

from policycore.decision.protections import describe_all
from policycore.decision.reader import backticked
from policycore.lineage.graph import Graph
from policycore.metastore.estate import Estate
from policycore.sql.model import Attached


def protection_form(estate: Estate, table: str, protection: str) -> Hashable:
    """Equal for two that do the same for every reader whom they bind.

    It holds their columns, their arguments and all the bodies below them, normalized.
    """
    from policycore.lineage.forms.building import Forms  # sqlglot is slow to import

    forms = Forms(Graph(estate))
    masks, filters = describe_all(estate, [(table, protection)], backticked)
    terms = {}
    for each in (*masks, *filters):
        masked = each.column and each.column.lower()
        terms[masked] = forms.protection(table, Attached(each.function, each.arguments), masked)
    feeds = {}
    pending = [looked_up for term in terms.values() for looked_up in term.tables]
    while pending:
        if (source := pending.pop()) not in feeds:
            feeds[source] = frozenset(each.named() for each in forms.feeds(source))
            pending += (other for feed in feeds[source] for other in feed.tables)
    return frozenset(terms.items()), frozenset(feeds.items())
