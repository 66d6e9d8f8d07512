"""Changes that an estate accepts."""

from collections.abc import Iterable
from itertools import count

from hypothesis import strategies as st

from policycore.analysis import selection
from policycore.analysis.selection import NothingSelected
from policycore.engine.engine import Engine
from policycore.explain.wording import as_member
from policycore.language.quoting import quote, quote_name
from policycore.metastore import names
from policycore.metastore.estate import Estate
from policycore.metastore.influence import surroundings
from policycore.metastore.objects import AppliedTag
from policycore.metastore.privileges import GRANTABLE
from policycore.testing.attempts import Change, attempt
from policycore.testing.moves import Moves, tag_sql
from policycore.testing.strategies.existing import (
    Names,
    Tag,
    find_principals,
    find_securables,
    listed,
    pick,
)


def new_tables(
    engine: Engine, *, within: str | None = None, column_tags: Iterable[Tag] | None = None
) -> st.SearchStrategy[Change]:
    """A table in any schema. Its column `value` may carry one of the tags that columns have."""
    estate = _frozen(engine)
    schemas = [
        each
        for each in find_securables(estate, "SCHEMA", within)
        if estate.kind_of(each) == "SCHEMA"
        and not estate.evaluator.holds("read_only", names.parent_of(each) or "")
    ]
    pairs = _tag_choices(estate, column_tags, estate.facts.all_column_tags())

    def create(schema: str, tag: tuple[str, str] | None) -> Change:
        numbered = (f"{schema}.new_table_{number}" for number in count(1))
        table = quote_name(next(each for each in numbered if not estate.kind_of(each)))
        sql = f"CREATE TABLE {table} (id BIGINT, value STRING);"
        if tag:
            sql += f"\nALTER TABLE {table} ALTER COLUMN value SET TAGS ({tag_sql(*tag)});"
        return Change(sql)

    choices = pairs if column_tags is not None else [*pairs, None]
    return _accepted(estate, st.builds(create, pick(schemas, "schema"), pick(choices, "tag")))


def new_members(
    engine: Engine, *, groups: Names = (), members: Names = ()
) -> st.SearchStrategy[Change]:
    """One of `members` joins one of `groups`. The defaults are any principal and any group."""
    estate = _frozen(engine)
    joined = _named(estate, groups) or find_principals(estate, "GROUP")
    joining = _named(estate, members) or find_principals(estate)

    def newcomers(group: str) -> list[str]:
        above = estate.evaluator.answers("acts_as", group, None)  # which would make a cycle
        return [p for p in joining if p not in above and group not in estate.facts.groups_of(p)]

    def joins(group: str) -> st.SearchStrategy[Change]:
        def add(member: str) -> Change:
            return Change(f"ALTER GROUP {quote(group)} ADD {as_member(estate, member)};")

        found = newcomers(group)
        return st.sampled_from(found).map(add) if found else st.nothing()

    joined = [each for each in joined if each != names.EVERYONE]
    if not any(map(newcomers, joined)):
        raise NothingSelected("there is no new member to draw")
    return _accepted(estate, st.sampled_from(joined).flatmap(joins))


def tags(
    engine: Engine,
    *,
    choices: Iterable[Tag] | None = None,
    kind: str = "TABLE",
    within: str | None = None,
) -> st.SearchStrategy[Change]:
    """A tag on a securable or, with the kind COLUMN, on a column. The default is any known tag."""
    estate = _frozen(engine)
    holders = [
        f"{estate.as_sql(each)} ALTER COLUMN {quote(column)}" if column else estate.as_sql(each)
        for each, columns in find_securables(estate, kind, within).items()
        if estate.evaluator.holds("is_a", each, "taggable")
        for column in columns or ("",)
        if column != selection.UNTOLD
    ]
    pairs = _tag_choices(
        estate, choices, [*estate.facts.all_tags(), *estate.facts.all_column_tags()]
    )

    def tag(holder: str, pair: tuple[str, str]) -> Change:
        return Change(f"ALTER {holder} SET TAGS ({tag_sql(*pair)});")

    holder = pick(holders, f"{kind.lower()} that takes tags")
    return _accepted(estate, st.builds(tag, holder, pick(pairs, "tag")))


def grants(
    engine: Engine,
    *,
    by: str | None = None,
    to: Names = (),
    privileges: Names = (),
    kind: str = "TABLE",
    within: str | None = None,
    workspace: str | None = None,
) -> st.SearchStrategy[Change]:
    """A GRANT that `by` has the authority to make from the workspace, or with no `by` any GRANT."""
    estate = _frozen(engine)
    grantor = None if by is None else selection.principal(estate, by)
    place = selection.workspaces(estate, workspace)[0]
    wanted = {each.upper().replace("_", " ") for each in listed(privileges)}
    if unknown := wanted.difference(*GRANTABLE.values()):
        raise NothingSelected(f"there is no privilege {min(unknown)}")

    def fitting(securable: str) -> list[str]:
        grantable = GRANTABLE[estate.kind_of(securable)]
        return sorted(grantable & wanted if wanted else grantable)

    def is_open(securable: str) -> bool:
        holds = estate.evaluator.holds
        return not grantor or holds("may", grantor, "GRANT", securable, place, "serverless")

    found = [
        each for each in find_securables(estate, kind, within) if fitting(each) and is_open(each)
    ]
    targets = pick(found, f"grant{f' that {by} may make' if by else ''}")
    grantees = st.sampled_from(_named(estate, to) or find_principals(estate))

    @st.composite
    def grant(draw: st.DrawFn) -> Change:
        target = draw(targets)
        privilege, grantee = draw(st.sampled_from(fitting(target))), quote(draw(grantees))
        sql = f"GRANT {privilege} ON {estate.as_sql(target)} TO {grantee};"
        return Change(sql, grantor, workspace)

    return _accepted(estate, grant())


def moves(
    engine: Engine, *, by: str, kind: str = "TABLE", within: str | None = None
) -> st.SearchStrategy[Change]:
    """Any statement that OBTAIN would try and `by` may run, in anyone's favour."""
    estate = _frozen(engine)
    actor = selection.principal(estate, by)
    found = [
        each for each in find_securables(estate, kind, within) if has_moves(estate, actor, each)
    ]
    beneficiaries = st.just(actor) | st.sampled_from(find_principals(estate))

    def around(chosen: tuple[str, str]) -> st.SearchStrategy[Change]:
        return moves_around(estate, actor, *chosen)

    targets = pick(found, f"statement that {by} may run")
    return _accepted(estate, st.tuples(beneficiaries, targets).flatmap(around))


def moves_around(
    estate: Estate, actor: str, beneficiary: str, securable: str
) -> st.SearchStrategy[Change]:
    """Draws a move and then one of its statements, so that the many grants do not dominate."""
    return st.one_of(
        [st.sampled_from(each) for each in _proposals(estate, actor, beneficiary, securable)]
    )


def has_moves(estate: Estate, actor: str, securable: str) -> bool:
    proposals = _proposals(estate, actor, actor, securable)
    return any(_is_accepted(estate, change) for move in proposals for change in move)


def _proposals(estate: Estate, actor: str, beneficiary: str, securable: str) -> list[list[Change]]:
    proposer = Moves(estate, actor, beneficiary, selection.workspaces(estate))
    return [
        [Change(f"{sql};", actor, move.workspace or None) for sql in move.statements]
        for move in proposer.all(surroundings(estate, securable))
    ]


def _frozen(engine: Engine) -> Estate:
    with engine.estate() as estate:
        return estate.fork()


def _named(estate: Estate, given: Names) -> list[str]:
    return [selection.principal(estate, each) for each in listed(given)]


def _tag_choices(
    estate: Estate, given: Iterable[Tag] | None, in_use: Iterable[AppliedTag]
) -> list[tuple[str, str]]:
    """Those given, or those in use together with the values that governed tags allow."""
    if given is not None:
        tags = [given] if isinstance(given, str) else given
        return [(each, "") if isinstance(each, str) else each for each in tags]
    found = {(each.key, each.value) for each in in_use}
    for tag in estate.facts.securable_names(["GOVERNED TAG"]):
        found |= {(names.plain(tag), value) for value in estate.facts.allowed_values(tag)}
    return sorted(found)


def _accepted(estate: Estate, changes: st.SearchStrategy[Change]) -> st.SearchStrategy[Change]:
    return changes.filter(lambda change: _is_accepted(estate, change))


def _is_accepted(estate: Estate, change: Change) -> bool:
    with estate.trial():
        return attempt(estate, change)
