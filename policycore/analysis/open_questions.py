"""Finds which gaps in the sources an answer depends on, and what would fill them."""

from collections.abc import Iterable

from policycore.datalog.proofs import Fact
from policycore.decision import sight
from policycore.decision.reader import EstateReader
from policycore.decision.requests import Request
from policycore.errors import first_few
from policycore.explain.reasons import Narrator
from policycore.metastore.estate import Estate
from policycore.metastore.model import gates

UNPROVEN = "the sources do not prove it"

_MOST_NAMED = 4
_HOW = {
    "CREATE": "To create a container is to say that these sources hold all the grants on it.",
    "the members": "Members come from ALTER GROUP ... ADD, a CSV file, SCIM or Terraform."
    " An empty group is CREATE GROUP ... WITH NO MEMBERS.",
}


def doubts_about(supposed: Estate, request: Request, column: str | None = None) -> list[Fact]:
    """The suppositions that allow a request, and those that expose `column` ("" for the rows)."""
    narrator = Narrator(supposed)
    found = [
        each
        for each in narrator.noted(request.goal, "declare")
        if not _is_passed_anyway(supposed, request.principal, narrator.wording.columns(each))
    ]
    if not found and column is None:  # the gate is one that a view's owner has to pass
        ask, kind_of = supposed.evaluator.answers, supposed.kind_of
        read = ask("bears_on", request.securable, None)
        for scope in sorted({each for one in read for each in ask("at_or_within", one, None)}):
            if gate := gates().get(kind_of(scope)):
                found += narrator.noted(Fact("open_gate", (scope, gate)), "declare")
    if column is not None:
        reader = EstateReader(supposed, request.principal, request.workspace)
        sight.sight_of_reader(reader, request.securable, column or None)
        groups = supposed.evaluator.answers("unknown_audience", request.securable, None)
        for tested in reader.groups_in_doubt:
            groups |= supposed.evaluator.answers("unknown_within", tested, None)
        member_of = (Fact("supposed_member", (request.principal, each)) for each in sorted(groups))
        found += filter(supposed.proves, member_of)
    return [*dict.fromkeys(found)]


def _is_passed_anyway(supposed: Estate, principal: str, doubt: dict[str, str]) -> bool:
    """It does not matter that a gate is supposed open if the principal is known to pass it."""
    if "Gate" not in doubt:
        return False
    holders = supposed.evaluator.answers("given_to", doubt["Container"], doubt["Gate"], None)
    return not holders.isdisjoint(supposed.evaluator.answers("acts_as", principal, None))


def worded(supposed: Estate, doubts: list[Fact]) -> list[str]:
    say = Narrator(supposed).wording.say
    lines = [f"- {each}" for each in _few(say(fact, "met") for fact in doubts)]
    wanted = _few(say(fact, "declare") for fact in doubts)
    lines += [f"To settle it, declare: {'; '.join(wanted)}."] if wanted else []
    return lines + [how for start, how in _HOW.items() if any(e.startswith(start) for e in wanted)]


def _few(texts: Iterable[str]) -> list[str]:
    return first_few([*dict.fromkeys(texts)], _MOST_NAMED)
