"""Applies statements to the facts, each whole or not at all."""

from collections.abc import Callable, Iterable
from functools import lru_cache
from typing import Any

from policycore.errors import Notice, Problem, Refusal
from policycore.language import statements as s
from policycore.language.parser import Item, parse
from policycore.language.variables import Variables
from policycore.metastore.effects import (
    collations,
    columns,
    comments,
    conditional,
    container_names,
    context,
    copies,
    creation,
    declarations,
    definitions,
    grants,
    masks,
    pipelines,
    policies,
    principals,
    removal,
    sharing,
    storage,
    tags,
    trust,
    upgrades,
    workspaces,
)
from policycore.metastore.session import Session, Unauthorized


def _apply_several(session: Session, several: s.Several) -> None:
    for each in several.statements:
        EFFECTS[type(each)](session, each)


EFFECTS: dict[type, Callable[[Session, Any], None]] = {
    s.Several: _apply_several,
    s.Grant: grants.grant,
    s.Revoke: grants.revoke,
    s.Deny: grants.deny,
    s.SetOwner: grants.set_owner,
    s.Create: creation.create,
    s.Drop: removal.drop,
    s.Undrop: removal.undrop,
    s.Rename: removal.rename,
    s.RenameContainer: container_names.rename_container,
    s.AlterQuery: definitions.alter_query,
    s.Call: definitions.call,
    s.AddFlow: pipelines.add_flow,
    s.Write: copies.write,
    s.Sync: upgrades.sync,
    s.ConvertTable: upgrades.convert_table,
    s.ReplaceColumns: columns.replace_columns,
    s.SetColumnType: columns.set_column_type,
    s.SetDefaultCollation: collations.set_default,
    s.AddColumns: columns.add_columns,
    s.DropColumns: columns.drop_columns,
    s.RenameColumn: columns.rename_column,
    s.OtherChange: columns.other_change,
    s.SetComment: comments.set_comment,
    s.SetLocation: storage.set_location,
    s.SetCredential: storage.set_credential,
    s.SetReadOnly: storage.set_read_only,
    s.SetExternalAccess: storage.set_external_access,
    s.AlterShare: sharing.alter_share,
    s.SetTags: tags.set_tags,
    s.UnsetTags: tags.unset_tags,
    s.SetTagValues: tags.set_tag_values,
    s.SetMask: masks.set_mask,
    s.SetRowFilter: masks.set_row_filter,
    s.CreatePolicy: policies.create_policy,
    s.DropPolicy: policies.drop_policy,
    s.CreatePrincipal: principals.create_principal,
    s.DropPrincipal: principals.drop_principal,
    s.RenamePrincipal: principals.rename_principal,
    s.SetActive: principals.set_active,
    s.AlterGroup: principals.alter_group,
    s.AlterAccount: principals.alter_account,
    s.CreateWorkspace: workspaces.create_workspace,
    s.DropWorkspace: workspaces.drop_workspace,
    s.AlterWorkspace: workspaces.alter_workspace,
    s.Bind: workspaces.bind,
    s.Unbind: workspaces.unbind,
    s.SetIsolation: workspaces.set_isolation,
    s.Declare: declarations.declare,
    s.ListedGrant: declarations.listed_grant,
    s.ReplaceGrants: declarations.replace_grants,
    s.ForgetBinding: declarations.forget_binding,
    s.Perhaps: lambda session, each: conditional.perhaps(session, each, EFFECTS),
    s.Use: context.use,
    s.SetAuthorization: context.set_authorization,
    s.IgnoreFindings: context.ignore_findings,
    s.TrustFunction: trust.trust_function,
    s.EndOfFile: context.end_file,
}


def apply_all(
    session: Session,
    items: Iterable[Item],
    word_denial: Callable[[Unauthorized], Refusal],
    undoable: bool = True,
) -> list[Problem]:
    """Apply what can be applied, and return every problem.

    A load passes `undoable=False`, which empties the journal along the way to save memory.
    """
    problems = []
    store = session.store
    for item in items:
        if isinstance(item, Problem):
            problems.append(item)
            continue
        if isinstance(item, Notice):
            session.notices.append(item)
            continue
        mark, suspects = len(store.journal), len(session.suspects.found)
        session.origin, session.statement_type = item.origin, type(item)
        try:
            EFFECTS.get(type(item), _refuse_test)(session, item)
        except conditional.KeptInDoubt as doubt:
            problems.append(doubt.at(item.origin))
        except Refusal as refusal:
            store.undo_to(mark)
            while len(session.suspects.found) > suspects:
                session.suspects.found.popitem()
            worded = word_denial(refusal) if isinstance(refusal, Unauthorized) else refusal
            problems.append(worded.at(item.origin))
        if not undoable:
            store.journal.clear()
    problems += session.suspects.problems(session.facts)
    problems += trust.misplaced(session)
    session.suspects.found.clear()
    if not undoable:
        session.notices += declarations.unknown_privileges(store)
    return problems


def try_sql(session: Session, sql: str) -> bool:
    """Apply all of a script that an analysis proposes, or none of it, and say which."""
    mark = len(session.store.journal)
    if problems := apply_all(session, parse_proposal(sql), lambda denial: denial):
        session.store.undo_to(mark)
    return not problems


@lru_cache(maxsize=4096)
def parse_proposal(sql: str) -> list[Item]:
    """The statements of a script that an analysis proposes. Do not change them."""
    return list(parse(sql, "<sql>", Variables({})))


def _refuse_test(_session: Session, _statement: s.Statement) -> None:
    advice = "Move it to a *.test.sql file, and run that with `policycore test`."
    raise Refusal("TEST and ASSERT cannot stand in a source", advice)
