"""`policycore: trust` comments, by which an author vouches that a function hides its input."""

from policycore.errors import Problem, Refusal
from policycore.language import statements as s
from policycore.metastore import names
from policycore.metastore.session import Session
from policycore.suggestions import did_you_mean


def trust_function(session: Session, statement: s.TrustFunction) -> None:
    """The function need not exist yet, as a later source may create it."""
    function = session.identify(statement.function)
    # In a checked statement it is a comment like any other: no privilege lets one vouch.
    if session.settings.principal is None and not session.store.has("dropped", function):
        session.add("trusted", function)


def misplaced(session: Session) -> list[Problem]:
    """After loading, removes and reports each trust in a function whose body no source gives."""
    problems, store = [], session.store
    for (function,), origin in list(store.origins("trusted").items()):
        if store.value("definition", function):
            continue
        store.remove("trusted", (function,))
        name = names.plain(function)
        if session.kind_of(function):
            cause = "no source gives its body"
            advice = "Only the body tells whom it lets through. Load the file that creates it."
        else:
            cause = "no source names such a function"
            advice = did_you_mean(
                name, map(names.plain, session.facts.peers("securable", function))
            )
        problems.append(Refusal(f"cannot trust {name}: {cause}", advice).at(origin))
    return problems
