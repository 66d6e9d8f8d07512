"""What a share holds, and who receives it."""

from policycore.errors import Refusal
from policycore.language import statements as s
from policycore.metastore.effects.assumptions import can_adopt, check_earlier
from policycore.metastore.session import Session


def grant_share(session: Session, statement: s.Grant | s.Revoke) -> None:
    if not (statement.to_recipient and statement.target.kind == "SHARE"):
        advice = "Write GRANT SELECT ON SHARE s TO RECIPIENT r."
        raise Refusal("a share is granted only to recipients, and a recipient only shares", advice)
    if statement.privileges != ("SELECT",):
        raise Refusal("a share takes only SELECT")
    granting = isinstance(statement, s.Grant)
    share = session.target(statement.target, "GRANT", restricts=not granting)
    recipient = session.target(s.Ref("RECIPIENT", (statement.grantee,)), "GRANT TO", not granting)
    session.set("share_granted", (share, recipient), granting)


def alter_share(session: Session, statement: s.AlterShare) -> None:
    if statement.target.kind != "SHARE":
        raise Refusal("only a share has objects added or removed", kind="syntax")
    share = session.target(statement.target, "ALTER", restricts=not statement.add)
    if statement.add:
        content = session.target(statement.content, "SHARE")
        if statement.content.kind == "MODEL" and can_adopt(session, content):
            session.add("kind", content, "MODEL")
            check_earlier(session, content)
        session.expect(content, "shareable", "cannot be shared")
        session.add("shared", share, content)
        if statement.alias:
            session.add("shared_as", share, content, statement.alias.lower())
        is_partial = statement.is_partial or session.facts.is_partial(share, content)
        session.add("shared_extent", share, content, "part" if is_partial else "whole")
        return
    # A table may be removed by the schema.table under which recipients see it.
    suffix = "." + ".".join(statement.content.parts).lower()
    held = [each for _, each in session.store.match("shared", share, None)]
    named = [each for each in held if session.facts.alias_in(share, each) == suffix[1:]]
    named = named or [each for each in held if f".{each.split()[-1]}".endswith(suffix)]
    if len(named) == 1:
        unshare(session, share, named[0])
    elif named or not session.is_assumed(share):
        message = f"{session.describe(share)} does not hold exactly one {suffix[1:]}"
        raise Refusal(message, "Write the object's full name.")


def unshare(session: Session, share: str, content: str) -> None:
    session.store.remove("shared", (share, content))
    session.store.remove_all("shared_extent", share, content, None)
    session.store.remove_all("shared_as", share, content, None)
