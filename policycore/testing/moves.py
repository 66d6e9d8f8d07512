"""The statements that someone might try, so as to get access to a securable.

A move is only a proposal: a checked session accepts or refuses each of its statements. The rules
are asked beforehand only to avoid proposing what would be refused.
"""

from collections.abc import Iterable, Iterator
from functools import cache
from typing import NamedTuple

from policycore.explain.wording import as_member
from policycore.language.quoting import quote, quote_name, quote_string
from policycore.metastore import names
from policycore.metastore.estate import Estate
from policycore.metastore.objects import Policy
from policycore.metastore.privileges import ALL, GRANTABLE
from policycore.unknowns import split_dots

_MOVED = "_moved"  # ends the name of a table that is taken to another schema


class Move(NamedTuple):
    statements: tuple[str, ...]
    workspace: str
    moved_to: str | None = None  # the table's new name, if it gets one


class Moves:
    """The moves of `actor` in favour of `beneficiary`, from any of the workspaces in `places`.

    While it is in use, the estate may change only inside trials.
    """

    def __init__(self, estate: Estate, actor: str, beneficiary: str, places: list[str]) -> None:
        self._estate = estate
        self._facts = estate.facts
        self._actor = actor
        self._beneficiary = beneficiary
        self._places = places
        self._sql = estate.as_sql
        self._start = estate.mark()
        self._where_at_start = cache(self._find_place)  # most securables share their containers

    def all(self, around: list[str]) -> Iterator[Move]:
        yield from self.gains(around)
        yield from self.gambles(around)

    def gains(self, around: list[str]) -> Iterator[Move]:
        """Moves that can only bring the beneficiary nearer, and so may all be made."""
        for securable in around:
            if self._estate.kind_of(securable):
                yield from self._grants(securable, around)
                yield from self._removals(securable)
        restricted = self._facts.restricted_workspaces()
        member = as_member(self._estate, self._beneficiary)
        for workspace in filter(None, self._places):
            if self._estate.evaluator.holds("runs_workspace", self._actor, workspace):
                start = f"ALTER WORKSPACE {quote(workspace)} ADD"
                # Assigning the first user would shut everyone else out.
                enter = [f"{start} {member}"] * (workspace in restricted)
                yield Move((*enter, f"{start} ADMIN {quote(self._beneficiary)}"), self._places[0])
        yield from self._if_may("ALTER", names.METASTORE, "ALTER METASTORE SET EXTERNAL ACCESS ON")
        yield from self._takeover(names.METASTORE)

    def gambles(self, around: list[str]) -> Iterator[Move]:
        """Moves that may close one way as they open another."""
        around = list(filter(self._estate.kind_of, around))
        policies = [policy for each in around for policy in self._facts.policies(each)]
        yield from self._memberships(around, policies)
        tags = self._tags_that_matter(policies)
        for securable in around:
            kind = self._estate.kind_of(securable)
            if tags and (place := self._where("APPLY TAG", securable)) is not None:
                yield from (Move(each, place) for each in self._retaggings(securable, tags) if each)
            if kind == "FUNCTION":
                yield from self._replacements(securable)
            elif kind == "GOVERNED TAG":
                yield from self._if_may("DROP", securable, f"DROP {self._sql(securable)}")
            elif kind == "TABLE":
                yield from self._recreations(securable)
                yield from self._relocations(securable) if policies else ()
            if securable != names.METASTORE:
                yield from self._takeover(securable)

    def _grants(self, securable: str, around: list[str]) -> Iterator[Move]:
        if (place := self._where("GRANT", securable)) is None:
            return
        # A view or a mask's function is of no use while its owner cannot run it.
        stuck = [b for b in around if self._estate.evaluator.holds("owner_cannot_run", b, place)]
        grantees = dict.fromkeys(filter(None, [self._beneficiary, *map(self._facts.owner, stuck)]))
        privileges = sorted(GRANTABLE[self._estate.kind_of(securable)] - {ALL})
        target = self._sql(securable)
        grants = [f"GRANT {p} ON {target} TO {quote(who)}" for who in grantees for p in privileges]
        lifted = [
            f"REVOKE {privilege} ON {target} FROM {quote(who)}"
            for _, privilege, who, _ in self._facts.denials_on(securable)
        ]
        yield Move((*lifted, *grants), place)

    def _removals(self, securable: str) -> Iterator[Move]:
        facts, target = self._facts, self._sql(securable)
        if facts.is_isolated(securable):
            binds = [f"BIND {target} TO WORKSPACE {quote(each)}" for each in self._places if each]
            yield from self._if_may("BIND", securable, *binds, f"ALTER {target} SET ISOLATION OPEN")
        if facts.is_read_only_storage(securable):
            yield from self._if_may("ALTER", securable, f"ALTER {target} SET READ WRITE")
        for column in (each.column for each in facts.direct_protections(securable)):
            what = f"ALTER COLUMN {quote(column)} DROP MASK" if column else "DROP ROW FILTER"
            action = "SET MASK" if column else "SET ROW FILTER"
            yield from self._if_may(action, securable, f"ALTER {target} {what}")
        for policy in facts.policies(securable):
            if policy.effect != "grant":
                drop = f"DROP POLICY {quote(policy.name)} ON {target}"
                yield from self._if_may("CREATE POLICY", securable, drop)

    def _takeover(self, securable: str) -> Iterator[Move]:
        if self._facts.owner(securable) != self._beneficiary:
            statement = f"ALTER {self._sql(securable)} OWNER TO {quote(self._beneficiary)}"
            yield from self._if_may("TRANSFER OWNERSHIP", securable, statement)

    def _memberships(self, around: list[str], policies: list[Policy]) -> Iterator[Move]:
        facts, evaluator = self._facts, self._estate.evaluator
        run = [w for w in self._places if evaluator.holds("runs_workspace", self._actor, w)]
        if not run:  # an account admin runs every workspace, "" included
            return
        member = as_member(self._estate, self._beneficiary)
        groups = {group for workspace in run for group in facts.local_groups(workspace)}
        groups |= {grant.grantee for each in around for grant in facts.grants_on(each)}
        groups |= {who for each in policies for who in each.exempt}
        for group in sorted(groups - evaluator.answers("acts_as", self._beneficiary, None)):
            if self._estate.kind_of_principal(group) in ("GROUP", "PRINCIPAL"):
                yield Move((f"ALTER GROUP {quote(group)} ADD {member}",), self._places[0])
        for group in sorted(facts.groups_of(self._beneficiary)):
            yield Move((f"ALTER GROUP {quote(group)} DROP {member}",), self._places[0])

    def _tags_that_matter(self, policies: list[Policy]) -> dict[str, list[str]]:
        """Each tag key that the policies read, with the values that they name and one other."""
        found: dict[str, set[str]] = {}
        for policy in policies:
            for test in policy.tag_tests:
                found.setdefault(test.key, set()).update(filter(None, [test.value]))
            for form, key, _ in policy.arguments:
                if form == "tag":
                    found.setdefault(key, set()).update(self._allowed(key))
        return {
            key: [*sorted(named), min(self._allowed(key) - named, default="")]
            for key, named in sorted(found.items())
        }

    def _allowed(self, key: str) -> set[str]:
        return set(self._facts.allowed_values(f"GOVERNED TAG {key}"))

    def _retaggings(self, securable: str, tags: dict[str, list[str]]) -> Iterator[tuple[str, ...]]:
        alter = f"ALTER {self._sql(securable)}"
        own = self._facts.tags(securable)
        unsets = {
            (column, key): f"{alter} ALTER COLUMN {quote(column)} UNSET TAGS ({quote_string(key)})"
            for column, keys in self._facts.column_tags(securable).items()
            for key in keys
            if key in tags
        }
        columns = sorted(
            {*self._estate.evaluator.answers("column", securable, None), *dict(unsets.keys())}
        )
        yield tuple(unsets.values())
        for key, choices in tags.items():
            yield tuple(sql for (_, each), sql in unsets.items() if each == key)
            yield (f"{alter} UNSET TAGS ({quote_string(key)})",) * (key in own)
            for value in choices:
                setting = f"SET TAGS ({tag_sql(key, value)})"
                yield (f"{alter} {setting}",) * (own.get(key) != value)
                yield tuple(f"{alter} ALTER COLUMN {quote(each)} {setting}" for each in columns)

    def _replacements(self, function: str) -> Iterator[Move]:
        """Replace a function by one that returns its input, or always TRUE, or always FALSE."""
        if defined := self._facts.body(function):
            types = [each.type for each in defined.parameters]
        else:
            uses = map(self._facts.protection, self._facts.protections_calling(function))
            types = ["STRING"] * max((len(e.arguments) + e.is_mask for e in uses), default=0)
        parameters = ", ".join(f"p{n} {type_}" for n, type_ in enumerate(types, 1))
        start = f"CREATE OR REPLACE {self._sql(function)}({parameters}) RETURN"
        for body in ["p1"] * bool(types) + ["TRUE", "FALSE"]:
            yield from self._if_may("REPLACE", function, f"{start} {body}")

    def _recreations(self, table: str) -> Iterator[Move]:
        """An external table's files outlive it, and its masks and tags do not."""
        if path := self._facts.location(table):
            drop = f"DROP {self._sql(table)}"
            create = f"CREATE {self._sql(table)} LOCATION {quote_string(path)}"
            yield from self._if_may("DROP", table, drop)
            yield from self._if_may("DROP", table, f"{drop};\n{create}")

    def _relocations(self, table: str) -> Iterator[Move]:
        """Another schema may lie outside a policy's scope."""
        if (place := self._where("RENAME", table)) is None or table.endswith(_MOVED):
            return
        catalog, home, name = split_dots(table)
        fresh = f"{catalog}.{home}{_MOVED}"
        schemas = self._facts.children(catalog)
        for schema in [*sorted(set(schemas) - {f"{catalog}.{home}", fresh}), fresh]:
            new = f"{schema}.{name}{_MOVED}"
            rename = f"ALTER {self._sql(table)} RENAME TO {quote_name(new)}"
            if schema not in schemas:
                yield Move((f"CREATE SCHEMA {quote_name(schema)}", rename), place, new)
            elif any(self._may(each, schema, place) for each in ("CREATE TABLE", "GRANT")):
                entry = f"GRANT USE SCHEMA, CREATE TABLE ON {self._sql(schema)}"
                yield Move((f"{entry} TO {quote(self._actor)}", rename), place, new)

    def _if_may(self, action: str, securable: str, *statements: str) -> Iterable[Move]:
        place = self._where(action, securable)
        return () if place is None else (Move(statements, place),)

    def _where(self, action: str, securable: str) -> str | None:
        is_unchanged = self._estate.mark() == self._start
        return (self._where_at_start if is_unchanged else self._find_place)(action, securable)

    def _find_place(self, action: str, securable: str) -> str | None:
        return next((each for each in self._places if self._may(action, securable, each)), None)

    def _may(self, action: str, securable: str, place: str) -> bool:
        holds = self._estate.evaluator.holds
        return holds("may", self._actor, action, securable, place, "serverless")


def tag_sql(key: str, value: str) -> str:
    return quote_string(key) + f" = {quote_string(value)}" * bool(value)
