"""Findings about views and routines."""

from collections.abc import Iterator

from policycore.analysis.lint.findings import NOT_IN_THESE_FILES, Finding
from policycore.datalog.proofs import Fact
from policycore.explain.reasons import Narrator
from policycore.language.quoting import quote
from policycore.metastore import names
from policycore.metastore.estate import Estate


def broken(estate: Estate) -> Iterator[Finding]:
    """Each is reported at the body that fails, and not at every view above it."""
    store, narrator, holds = estate.store, Narrator(estate), estate.evaluator.holds
    workspaces = ["", *sorted({row[0] for row in store.origins("role_group")})]
    for (body, _), defined_at in store.origins("definition").items():
        faults = [
            Fact("source_missing", row)
            for row in estate.evaluator.ask("source_missing", body, None)
        ]
        faults += [Fact("ownerless", (body,))] * holds("ownerless", body)
        if all(holds("owner_cannot_run", body, each) for each in workspaces):
            faults.append(Fact("owner_cannot_run", (body, "")))
        failures = [each for fault in faults for each in narrator.obstacles(fault)]
        if not failures or body.startswith("DROPPED "):
            continue
        texts = [narrator.wording.say(f.fact, "blocks" if f.blocks else "unmet") for f in failures]
        fixes = [f"{sql};" for each in failures if (sql := narrator.wording.say(each.fact, "fix"))]
        is_fragment = fixes and any(store.has("assumed", v) for f in failures for v in f.fact.row)
        message = f"{estate.describe(body)} cannot run: {'; '.join(texts)}"
        message += NOT_IN_THESE_FILES * bool(is_fragment)
        yield Finding(defined_at, "PC301", message, " ".join(fixes) or "Redefine it, or drop it.")


def replaced(estate: Estate) -> Iterator[Finding]:
    for (securable, privilege, grantee, how), origin in estate.store.origins("lost").items():
        is_lost = how == "replaced" and estate.kind_of(securable)
        if is_lost and not estate.evaluator.holds(
            "has_privilege", grantee, privilege, securable, ""
        ):
            granted_at = estate.store.origin("once_granted", securable, privilege, grantee)
            message = (
                f"replacing {names.plain(securable)} lost {privilege} to {grantee} ({granted_at})"
            )
            fix = f"GRANT {privilege} ON {estate.as_sql(securable)} TO {quote(grantee)};"
            yield Finding(origin, "PC302", message, fix)
