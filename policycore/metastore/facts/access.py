"""Owners, grants, bindings, masks, row filters and policies, as they were stated.

Whether any of them lets someone in is for the rules to say.
"""

import re
from collections.abc import Collection, Iterator
from typing import Any

from policycore.errors import Origin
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
    policies_testing = related("policy_tag", 1)  # from a governed tag to their IDs

    def grant(self, securable: str, privilege: str, grantee: str) -> Grant | None:
        origin = self._store.origin("granted", securable, privilege, grantee)
        return None if origin is None else Grant(securable, privilege, grantee, origin)

    def grants(self) -> Iterator[Grant]:
        return (Grant._make((*row, at)) for row, at in self._store.origins("granted").items())

    def grants_on(self, securable: str) -> list[Grant]:
        """Those made on the securable itself, sorted."""
        return list(map(Grant._make, self._stated("granted", securable)))

    def grants_to(self, grantee: str) -> Iterator[Grant]:
        """Those made to this very principal, and not to its groups."""
        origin = self._store.origin
        held = self.privileges_granted_to(grantee)
        return (Grant(on, p, grantee, origin("granted", on, p, grantee)) for on, p in held)

    def privileges_granted_to(self, grantee: str) -> Collection[tuple[str, str]]:
        """The securable and privilege of each of `grants_to`, in constant time."""
        return self._store.bucket("granted", 2, grantee)

    def privileges_granted_on(self, securable: str) -> Collection[tuple[str, str]]:
        """The privilege and grantee of each of `grants_on`, in constant time."""
        return self._store.bucket("granted", 0, securable)

    def first_grant_at(self, securable: str) -> Origin | None:
        """The earliest origin among `grants_on`."""
        origin, granted = self._store.origin, self.privileges_granted_on(securable)
        return min([origin("granted", securable, *each) for each in granted], default=None)

    def denials_on(self, securable: str) -> list[Grant]:
        return list(map(Grant._make, self._stated("denied", securable)))

    def share_grants(self, share: str | None = None) -> list[Grant]:
        """GRANT SELECT ON SHARE, for one share or for all. Each grantee is a recipient."""
        return [Grant(on, "SELECT", to, at) for on, to, at in self._stated("share_granted", share)]

    def unknown_grants(self, securable: str | None = None) -> list[Grant]:
        """Privileges in an export that privileges.toml does not know. They give nothing."""
        return list(map(Grant._make, self._stated("unknown_grant", securable)))

    def idle_revokes(self) -> list[Grant]:
        """Each REVOKE that found nothing to remove."""
        return list(map(Grant._make, self._stated("idle_revoke", None)))

    def lost_grants(self, securable: str | None = None) -> Iterator[LostGrant]:
        for *row, how, origin in self._stated("lost", securable):
            granted_at = self._store.origin("once_granted", *row)
            yield LostGrant(Grant._make((*row, granted_at)), how, origin)

    def bindings(self, securable: str | None = None) -> list[Binding]:
        return [
            Binding(on, workspace, self._store.has("bound_read_only", on, workspace), origin)
            for on, workspace, origin in self._stated("bound", securable)
        ]

    def direct_protections(self, table: str | None = None) -> list[DirectProtection]:
        """The masks and the row filter that are set on one table, or on any."""
        return [self._direct_protection(*row[:3]) for row in self._stated("attached", table)]

    def policies(self, scope: str | None = None) -> list[Policy]:
        """Those that are created on one securable, or on any."""
        return [self._policy(*row[:3]) for row in self._stated("policy", scope)]

    def protection(self, identity: str) -> DirectProtection | Policy:
        """What the rules mean by the ID in a Protection or Policy column."""
        if attached := self._store.value("attached", identity):
            return self._direct_protection(attached[0], attached[1], identity)
        scope, name = self._store.value("policy", identity)
        return self._policy(scope, name, identity)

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
