"""Owners, grants, bindings, masks, row filters and policies, as they were stated.

Whether any of them lets someone in is for the rules to say.
"""

import re
from collections.abc import Collection, Iterator
from typing import Any

from policycore.language.statements import Argument
from policycore.metastore import values
from policycore.metastore.facts.lookups import Topic, flag, listing, related, value
from policycore.metastore.objects import Binding, DirectProtection, Grant, LostGrant, Policy

_MADE_UP_ALIAS = re.compile(r"#\d")  # for a condition of MATCH COLUMNS that had none


class AccessFacts(Topic):
    owner = value("owner")
    owned_by = related("owner", 1)
    owned_securables = listing("owner")  # each with the statement that set its owner
    orphans = listing("orphaned")  # their owners were dropped
    lacks_default_grant = flag("default_revoked")
    is_isolated = flag("isolated")
    isolated_securables = listing("isolated")
    bound_workspaces = related("bound")
    shares_granted_to = related("share_granted", 1)
    function_of = value("calls")  # from the ID of a mask, row filter or policy
    protections_calling = related("calls", 1)  # their IDs

    def grant(self, securable: str, privilege: str, grantee: str) -> Grant | None:
        origin = self._store.origin("granted", securable, privilege, grantee)
        return None if origin is None else Grant(securable, privilege, grantee, origin)

    def grants(self) -> Iterator[Grant]:
        return self._all_grants("granted")

    def grants_on(self, securable: str) -> list[Grant]:
        """Those made on the securable itself, sorted."""
        return self._grants_on("granted", securable)

    def grants_to(self, grantee: str) -> Iterator[Grant]:
        """Those made to this very principal, and not to its groups."""
        origin = self._store.origin
        held = self.privileges_granted_to(grantee)
        return (Grant(on, p, grantee, origin("granted", on, p, grantee)) for on, p in held)

    def privileges_granted_to(self, grantee: str) -> Collection[tuple[str, str]]:
        """The securable and privilege of each of `grants_to`, in constant time."""
        return self._store.bucket("granted", 2, grantee)

    def denials_on(self, securable: str) -> list[Grant]:
        return self._grants_on("denied", securable)

    def share_grants(self, share: str | None = None) -> list[Grant]:
        """GRANT SELECT ON SHARE, for one share or for all. Each grantee is a recipient."""
        store = self._store
        rows = sorted(store.match("share_granted", share, None))
        return [Grant(on, "SELECT", to, store.origin("share_granted", on, to)) for on, to in rows]

    def unknown_grants(self, securable: str | None = None) -> list[Grant]:
        """Privileges in an export that privileges.toml does not know. They give nothing."""
        if securable is None:
            return sorted(self._all_grants("unknown_grant"))
        return self._grants_on("unknown_grant", securable)

    def idle_revokes(self) -> Iterator[Grant]:
        """Each REVOKE that found nothing to remove."""
        return self._all_grants("idle_revoke")

    def lost_grants(self, securable: str | None = None) -> Iterator[LostGrant]:
        origin = self._store.origin
        rows: list[Any] = self._store.match("lost", securable, None, None, None)
        for row in rows:
            grant = Grant._make((*row[:3], origin("once_granted", *row[:3])))
            yield LostGrant(grant, row[3], origin("lost", *row))

    def bindings(self, securable: str | None = None) -> list[Binding]:
        store = self._store
        return [
            Binding(on, to, store.has("bound_read_only", on, to), store.origin("bound", on, to))
            for on, to in sorted(store.match("bound", securable, None))
        ]

    def direct_protections(self, table: str | None = None) -> list[DirectProtection]:
        """The masks and the row filter that are set on one table, or on any."""
        rows = sorted(self._store.match("attached", table, None, None))
        return [self._direct_protection(*row) for row in rows]

    def policies(self, scope: str | None = None) -> list[Policy]:
        """Those that are created on one securable, or on any."""
        rows = sorted(self._store.match("policy", scope, None, None))
        return [self._policy(*row) for row in rows]

    def protection(self, identity: str) -> DirectProtection | Policy:
        """What the rules mean by the ID in a Protection or Policy column."""
        if attached := self._store.value("attached", identity):
            return self._direct_protection(attached[0], attached[1], identity)
        scope, name = self._store.value("policy", identity)
        return self._policy(scope, name, identity)

    def _all_grants(self, relation: str) -> Iterator[Grant]:
        return (Grant._make((*row, at)) for row, at in self._store.origins(relation).items())

    def _grants_on(self, relation: str, on: str) -> list[Grant]:
        origin, held = self._store.origin, sorted(self._store.bucket(relation, 0, on))
        return [Grant(on, p, grantee, origin(relation, on, p, grantee)) for p, grantee in held]

    def _direct_protection(self, table: str, column: str, identity: str) -> DirectProtection:
        function, arguments = self._store.value("calls", identity), self._arguments(identity)
        origin = self._store.origin("attached", table, column, identity)
        return DirectProtection(identity, table, column, function, arguments, origin)

    def _policy(self, scope: str, name: str, identity: str) -> Policy:
        store = self._store

        def each(relation: str) -> tuple[Any, ...]:
            return tuple(sorted(store.bucket(relation, 0, identity)))

        return Policy(
            identity,
            scope,
            name,
            effect=store.value("policy_effect", identity),
            for_kind=store.value("policy_for", identity),
            to=each("policy_to"),
            exempt=each("policy_except"),
            when=values.decode_condition(store.value("policy_when", identity)),
            matches=tuple(
                (values.decode_condition(text), "" if _MADE_UP_ALIAS.fullmatch(alias) else alias)
                for alias, text in each("policy_match")
            ),
            on_column=store.value("policy_masks", identity) or "",
            function=self.function_of(identity),
            arguments=self._arguments(identity),
            privileges=each("policy_privilege"),
            origin=store.origin("policy", scope, name, identity),
        )

    def _arguments(self, identity: str) -> tuple[Argument, ...]:
        rows = sorted(self._store.bucket("passes", 0, identity), key=lambda row: int(row[0]))
        return tuple(
            Argument("tag", key, text)
            if form == "tag"
            else Argument("constant" if form == "constant" else "column", text)
            for _, form, text, key in rows
        )
