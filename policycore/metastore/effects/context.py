"""Statements that change only the session."""

from policycore.errors import Refusal
from policycore.language import statements as s
from policycore.metastore.session import Session
from policycore.unknowns import split_dots


def use(session: Session, statement: s.Use) -> None:
    # USE does not make the name known, so a typo in it is still caught by a later REVOKE.
    securable = session.identify(statement.target)
    if not session.may_assume and session.settings.principal is None:
        session.find(securable, statement.target.kind)
    session.catalog, *schema = split_dots(securable)
    session.schema = schema[0] if schema else None


def set_authorization(session: Session, statement: s.SetAuthorization) -> None:
    if session.settings.principal is not None:
        raise Refusal("a checked statement cannot change the session's principal")
    session.principal = None
    session.workspace = statement.workspace or session.settings.workspace or ""
    if (name := statement.principal) is not None:
        try:
            name = session.find_principal(name)
        finally:  # even if the name is refused, what follows must not run as trusted
            session.principal = name


def ignore_findings(session: Session, statement: s.IgnoreFindings) -> None:
    file, line, *_ = statement.origin
    for code in statement.codes or ("",) if session.settings.principal is None else ():
        session.add("suppressed", file, str(line or ""), code)


def end_file(session: Session, _: s.EndOfFile) -> None:
    session.start_file()
