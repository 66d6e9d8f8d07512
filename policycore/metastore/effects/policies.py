"""CREATE POLICY and DROP POLICY. A policy is stored as facts, and the rules match it."""

from policycore.errors import Refusal
from policycore.language import statements as s
from policycore.language.conditions import Condition
from policycore.metastore import names, values
from policycore.metastore.effects import by_name, masks, tags
from policycore.metastore.privileges import KINDS
from policycore.metastore.session import Session

_MOST_MATCHES = {"mask": 3, "filter": 6}
_MOST_PRINCIPALS = 20


def create_policy(session: Session, statement: s.CreatePolicy) -> None:
    restricts = statement.effect != "grant"
    scope = session.target(statement.target, "CREATE POLICY", restricts)
    session.expect(scope, "policy scope", "cannot carry a policy")
    if not _can_hold(session.kind_of(scope), statement.for_kind):
        targets = f"{statement.for_kind.lower()}s"
        raise Refusal(f"a policy on {session.describe(scope)} would reach no {targets}")
    name = names.label(statement.name, "policy").lower()
    if _remove(session, scope, name) and not statement.replace:
        raise Refusal(f"the policy {name} already exists on {session.describe(scope)}")
    if len(statement.to) + len(statement.exempt) > _MOST_PRINCIPALS:
        raise Refusal(f"a policy may name {_MOST_PRINCIPALS} principals")
    policy = masks.new_id(session, f"{scope}#{name}")
    session.add("policy", scope, name, policy)
    session.add("policy_effect", policy, statement.effect)
    session.add("policy_for", policy, statement.for_kind)
    for each in statement.to:
        session.add("policy_to", policy, session.grantee(each, scope, restricts))
    for each in statement.exempt:
        session.add("policy_except", policy, session.grantee(each, scope, not restricts))
    session.add("policy_when", policy, _condition(session, policy, statement.when))
    if statement.use is None:
        _set_privileges(session, policy, statement)
    else:
        _set_protection(session, policy, statement, statement.use)
    tags.check_tested(session, policy)


def drop_policy(session: Session, statement: s.DropPolicy) -> None:
    if statement.if_exists and not session.kind_of(session.identify(statement.target)):
        return
    scope = session.target(statement.target, "CREATE POLICY")
    existed = _remove(session, scope, statement.name.lower())
    if not (existed or statement.if_exists or session.is_assumed(scope)):
        raise Refusal(f"there is no policy {statement.name} on {session.describe(scope)}")


def _can_hold(scope_kind: str, kind: str) -> bool:
    if scope_kind == names.METASTORE or kind not in KINDS:
        return True
    if KINDS[scope_kind].level == "leaf":
        return kind == scope_kind or kind == KINDS[scope_kind].namespace == "TABLE"
    return KINDS[kind].level != "top" and names.depth(kind) >= names.depth(scope_kind)


def _remove(session: Session, scope: str, name: str) -> bool:
    rows = session.store.match("policy", scope, name, None)
    for _, _, policy in rows:
        by_name.forget(session, "protection", policy)
    return bool(rows)


def _set_privileges(session: Session, policy: str, statement: s.CreatePolicy) -> None:
    effect, kind = statement.effect, statement.for_kind
    for privilege in statement.privileges:
        if not session.evaluator.holds("policy_may_name", effect, kind, privilege):
            raise Refusal(
                f"a policy cannot {effect} {privilege} for {kind.lower()}s",
                "GRANT policies serve models and services, "
                "and DENY policies take MANAGE ACCESS CONTROL.",
            )
        session.add("policy_privilege", policy, privilege)


def _set_protection(
    session: Session, policy: str, statement: s.CreatePolicy, use: s.FunctionUse
) -> None:
    if statement.for_kind != "TABLE":
        raise Refusal("a mask or row filter policy is FOR TABLES", kind="unsupported")
    if len(statement.matches) > _MOST_MATCHES[statement.effect]:
        most = _MOST_MATCHES[statement.effect]
        raise Refusal(f"a {statement.effect} policy may have {most} column conditions")
    aliases = [alias.lower() or f"#{n}" for n, (_, alias) in enumerate(statement.matches)]
    if len(set(aliases)) < len(aliases):
        raise Refusal("MATCH COLUMNS gives one alias twice")
    for alias, (condition, _) in zip(aliases, statement.matches, strict=True):
        session.add("policy_match", policy, alias, _condition(session, policy, condition))

    def find_alias(alias: str) -> str:
        if alias.lower() not in aliases:
            raise Refusal(f"{alias} is not an alias of MATCH COLUMNS")
        return alias.lower()

    if statement.effect == "mask":
        session.add("policy_masks", policy, find_alias(statement.on_column))
    masks.set_function(session, policy, use, masks=statement.effect == "mask")
    for position, (form, value, alias) in enumerate(use.arguments):
        if form == "column":
            passed = "alias", find_alias(value), ""
        elif form == "tag":
            passed = "tag", alias and find_alias(alias), value
        else:
            passed = form, value, ""
        session.add("passes", policy, str(position), *passed)


def _condition(session: Session, policy: str, condition: Condition) -> str:
    """The stored form of a condition. Each tag that it tests is taken to be a governed one."""
    for key, value in sorted({(t.key, t.value or "") for term in condition for t in term}):
        tags.check_key(key)
        if value == values.ANY_VALUE:
            raise Refusal("a tag's value cannot be *", "For any value, write has_tag('key').")
        tags.find_system_tag(session, key)
        session.find(f"GOVERNED TAG {key}", "GOVERNED TAG", restricts=True)
        tags.check_allowed(session, key, value)
        session.add("policy_tag", policy, f"GOVERNED TAG {key}")
    return values.encode_condition(condition)
