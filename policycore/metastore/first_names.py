"""What tells a securable from any other that had its name, so that it can have a lasting ID.

That is the name under which it was created, and how many had that name before. Most securables
were never renamed and were the first of their name, and so need no fact.
"""

from policycore.datalog.store import Store
from policycore.errors import Origin


def first_name(store: Store, securable: str) -> str:
    """Such as `a.b.c`, or `a.b.c/2` for the third of that name. No name holds a slash."""
    if kept := store.value("first_named", securable):
        return str(kept)
    reuses = store.value("name_reused", securable)
    return f"{securable}/{reuses}" if reuses else securable


def count_reuse(store: Store, name: str, origin: Origin) -> None:
    """Call this when a securable takes a name that another has had."""
    reuses = int(store.value("name_reused", name) or 0)
    store.add("name_reused", (name, str(reuses + 1)), origin)


def keep_first_name(store: Store, securable: str, origin: Origin) -> None:
    """Call this before a securable gives up its name."""
    store.add("first_named", (securable, first_name(store, securable)), origin)


def carry_over(before: Store, sources: Store) -> None:
    """Give sources that are about to be applied what the metastore knows of earlier names.

    A rename by `execute` is then kept once the sources have the new name.
    """
    for (name, count), origin in before.origins("name_reused").items():
        if int(count) > int(sources.value("name_reused", name) or 0):
            sources.add("name_reused", (name, count), origin)
    claimed = {first for _, first in sources.origins("first_named")}
    for (securable, first), origin in before.origins("first_named").items():
        stays = sources.value("kind", securable) and not sources.value("first_named", securable)
        if stays and first not in claimed:
            sources.add("first_named", (securable, first), origin)
            name = first.partition("/")[0]
            if name != securable and first_name(sources, name) == first:
                count_reuse(sources, name, origin)  # for whatever takes that name, now or later
    sources.commit()
