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
    facts, narrator, holds = estate.facts, Narrator(estate), estate.evaluator.holds
    workspaces = ["", *sorted(facts.workspaces_with_catalogs())]
    for body, defined_at in facts.defined_securables().items():
        faults = [
            Fact("source_missing", row)
            for row in estate.evaluator.ask("source_missing", body, None)
        ]
        faults += [Fact("ownerless", (body,))] * holds("ownerless", body)
        if all(holds("owner_cannot_run", body, each) for each in workspaces):
            faults.append(Fact("owner_cannot_run", (body, "")))
        failures = [each for fault in faults for each in narrator.obstacles(fault)]
        if not failures or body.startswith(names.DROPPED):
            continue
        texts = [narrator.wording.say(f.fact, "blocks" if f.blocks else "unmet") for f in failures]
        fixes = [f"{sql};" for each in failures if (sql := narrator.wording.say(each.fact, "fix"))]
        is_fragment = fixes and any(facts.is_assumed(v) for f in failures for v in f.fact.row)
        message = f"{estate.describe(body)} cannot run: {'; '.join(texts)}"
        message += NOT_IN_THESE_FILES * bool(is_fragment)
        yield Finding(defined_at, "PC301", message, " ".join(fixes) or "Redefine it, or drop it.")


def replaced(estate: Estate) -> Iterator[Finding]:
    holds = estate.evaluator.holds
    for (securable, privilege, grantee, granted_at), how, origin in estate.facts.lost_grants():
        is_lost = how == "replaced" and estate.kind_of(securable)
        if is_lost and not holds("has_privilege", grantee, privilege, securable, ""):
            message = (
                f"replacing {names.plain(securable)} lost {privilege} to {grantee} ({granted_at})"
            )
            fix = f"GRANT {privilege} ON {estate.as_sql(securable)} TO {quote(grantee)};"
            yield Finding(origin, "PC302", message, fix)
