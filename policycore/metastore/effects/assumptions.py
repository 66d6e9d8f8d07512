"""When an assumed object is created, what earlier sources said of it must fit its real kind.

Otherwise the order of files would decide whether a mistake is reported.
"""

from policycore.errors import Refusal
from policycore.metastore import names
from policycore.metastore.effects import masks, tags
from policycore.metastore.effects.column_lists import find_column
from policycore.metastore.privileges import GRANTABLE
from policycore.metastore.session import Session


def can_adopt(session: Session, securable: str) -> bool:
    return session.principal is None and session.is_assumed(securable)


def check_earlier(session: Session, securable: str) -> None:
    store = session.store
    for row in sorted(store.match("granted", securable, None, None)):
        if row[1] not in GRANTABLE[session.kind_of(securable)]:
            granted = f"{row[1]}, granted at {store.origin('granted', *row)},"
            raise Refusal(f"{granted} is not applicable to {session.describe(securable)}")
    for _, column, protection in store.match("attached", securable, None, None):
        session.expect(securable, "stored", "cannot carry the mask or filter set on it earlier")
        passed = [row[3] for row in store.match("passes", protection, None, "column", None, None)]
        for each in sorted({column, *passed} - {masks.ROW_FILTER}):
            find_column(session, securable, each)
    for _, column, _, _ in store.match("column_tag", securable, None, None, None):
        find_column(session, securable, column)
    if store.match("policy", securable, None, None):
        session.expect(securable, "policy scope", "cannot carry the policy set on it earlier")
    if store.match("shared", None, securable):
        session.expect(securable, "shareable", "cannot be in the share that it was added to")
    if store.match("credential", None, securable):
        session.expect(securable, "STORAGE CREDENTIAL", "cannot serve an external location")
    masks.check_callers(session, securable)
    for policy, _ in store.match("policy_tag", None, securable):
        _check_tested_values(session, policy, names.plain(securable))


def _check_tested_values(session: Session, policy: str, key: str) -> None:
    """A policy that tests for a value which the tag does not allow would protect nothing."""
    for test in tags.tests_of(session, policy):
        if test.key == key:
            tags.check_allowed(session, key, test.value or "")
