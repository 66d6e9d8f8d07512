"""Principals, their groups, and workspaces."""

from policycore.metastore.facts.lookups import Topic, flag, listing, related, value
from policycore.metastore.objects import Assignment, Principal


class PrincipalFacts(Topic):
    principal_kind = value("principal")
    principal_names = listing("principal")
    assumed_principals = listing("assumed_principal")
    displayed_as = related("display_name", 1)  # the service principals with this display name
    spelled_like = related("folded")  # from a name in lower case to the groups that may be meant
    groups_of = related("member")  # directly
    members_of = related("member", 1)  # directly
    emptied_groups = listing("emptied")  # known to have no members
    account_admins = listing("account_admin")

    workspaces = listing("workspace")
    is_workspace = flag("workspace")
    assumed_workspaces = listing("assumed_workspace")
    restricted_workspaces = listing("restricted")  # which only those assigned to them may enter
    workspaces_with_catalogs = listing("role_group")
    local_workspace = value("local_group")  # of a group that belongs to one workspace
    local_groups = related("local_group", 1)

    def principal(self, name: str) -> Principal | None:
        if (kind := self.principal_kind(name)) is None:
            return None
        store = self._store
        return Principal(
            name,
            kind,
            store.value("display_name", name),
            self.local_workspace(name),
            not store.has("deactivated", name),
            store.has("assumed_principal", name),
            store.origin("principal", name, kind),
        )

    def assignments(self) -> list[Assignment]:
        return list(map(Assignment._make, self._store.origins("assigned")))

    def role_groups(self, workspace: str) -> dict[str, str]:
        """By role, the groups that stand for the users and admins of a workspace with a catalog."""
        return dict(self._store.bucket("role_group", 0, workspace))

    def is_role_group(self, group: str) -> bool:
        return bool(self._store.bucket("role_group", 2, group))
