"""Gathers what unordered sources say, and gives it back in an order that can be applied."""

from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

from policycore.errors import Notice, Origin, Problem, Refusal
from policycore.language import statements as s
from policycore.language.parser import Item
from policycore.metastore import names
from policycore.metastore.privileges import KINDS
from policycore.sources.completeness import Completeness
from policycore.sources.records import Record
from policycore.unknowns import is_unknown

# Each sort of item stands after those that it may rest on.
_ORDER: tuple[type, ...] = (
    *(Problem, Notice, s.CreateWorkspace, s.CreatePrincipal, s.AlterGroup, s.AlterAccount),
    *(s.SetActive, s.AlterWorkspace, s.Declare, s.SetOwner, s.SetLocation, s.SetExternalAccess),
    *(s.SetTags, s.SetMask, s.SetRowFilter, s.CreatePolicy, s.Bind, s.SetIsolation, s.SetReadOnly),
    *(s.AlterShare, s.ReplaceGrants, s.ListedGrant, s.SetComment),
)
_MADE_FROM_OTHERS = ("EXTERNAL LOCATION", "CATALOG")

# Principals by their IDs. None is one that is known and takes no part in Unity Catalog.
Directory = dict[str, s.Member | None]


class Inventory:
    def __init__(self, directory: Directory, variables: Mapping[str, str]) -> None:
        self.directory = directory
        self.variables = variables
        self.aliases: dict[tuple[str, str], str] = {}  # names of workspaces and tags, by their IDs
        self.objects: dict[Hashable, s.Declare] = {}
        self.statements: dict[type, list[Item]] = defaultdict(list)
        self.has_parameters = False  # whether some export lists the parameters of routines
        self.has_catalog_list = False  # whether a reply lists them, as only the API does in full
        self.seen_inside: set[str] = set()  # the catalogs of which a schema was listed
        self.completeness = Completeness()  # a load puts the one that its files share here
        self.managed_data: Counter[tuple[s.Ref, str]] = Counter()  # by container and folder
        self._streams: dict[type, list[Iterable[Item]]] = defaultdict(list)
        self._claims: dict[Hashable, s.Statement] = {}
        self._later: list[tuple[Origin, Callable[[], None]]] = []
        self._last: dict[Callable[[Inventory, Origin], None], Origin] = {}

    @contextmanager
    def reading(self, origin: Origin) -> Iterator[None]:
        """A refusal inside becomes a problem, and the next row or resource is still read."""
        try:
            yield
        except Refusal as refusal:
            self.report(refusal.at(origin))

    def report(self, item: Problem | Notice) -> None:
        self.statements[type(item)].append(item)

    def add(self, statement: s.Statement, origin: Origin) -> None:
        """Add a statement. Rows have no order, so one that contradicts another is refused."""
        statement.origin = origin
        if (subject := subject_of(statement)) is not None:
            earlier = self._claims.setdefault(subject, statement)
            if earlier is not statement and _folded(earlier) != _folded(statement):
                raise _contradiction(earlier.origin)
        self.statements[type(statement)].append(statement)

    def has_settled(self, statement: s.Statement) -> bool:
        """Whether something was added that this statement would repeat or contradict."""
        return subject_of(statement) in self._claims

    def stream(self, sort: type, items: Iterable[Item]) -> None:
        """Add rows that are too many to hold in memory. They are read when their turn comes."""
        self._streams[sort].append(items)

    def later(self, origin: Origin, step: Callable[[], None]) -> None:
        """Put off a step that needs an ID or a row that another resource or file may yet give."""
        self._later.append((origin, step))

    def last(self, origin: Origin, step: Callable[["Inventory", Origin], None]) -> None:
        """Put off a step until after all others. It runs once, with the origin that asked first."""
        self._last.setdefault(step, origin)

    def declare(self, target: s.Ref, origin: Origin, owner: str = "", **details: Any) -> s.Declare:
        """Record an object. A detail that is None keeps what another row gave."""
        key = identity(target)
        if (known := self.objects.get(key)) is None:
            known = self.objects[key] = s.Declare(target, origin=origin)
        elif known.target.kind in ("", "CREDENTIAL"):
            known.target, known.origin = target, origin
        elif target.kind not in ("", "CREDENTIAL", known.target.kind):
            raise _contradiction(known.origin)
        for name, value in details.items():
            if value is not None:
                setattr(known, name, value)
        if owner:
            self.add(s.SetOwner(target, owner), origin)
        return known

    def describe(self, target: s.Ref, info: Record, column: str | None = None) -> None:
        """Keep the record's comment, if it has one."""
        if text := info.comment():
            self.add(s.SetComment(target, text, column, if_exists=True), info.origin)

    def declare_principal(
        self, member: s.Member, id_: str, origin: Origin, display_name: str = ""
    ) -> None:
        if member.kind == "GROUP" and member.name.lower() in names.WORKSPACE_GROUPS:
            self.pass_over_group(member.name, id_, origin)
            return
        if id_:
            self.directory[id_] = member
        self.add(s.CreatePrincipal(*member, True, display_name or None), origin)

    def pass_over_group(self, name: str, id_: str, origin: Origin) -> None:
        self.directory[id_] = None
        message = f"passed over the group {name}: it is local to a workspace, and takes no grant"
        self.report(Notice(origin, message))

    def principal(self, id_: str) -> s.Member | None:
        if id_ not in self.directory:
            if is_unknown(id_):  # whoever has that ID goes by its name
                return s.Member("", id_)
            advice = (
                "Load the SCIM list or the state that declares it, earlier or from this folder."
            )
            raise Refusal(f"no source says which principal has the ID {id_}", advice)
        return self.directory[id_]

    def join(self, group: s.Member | None, member: s.Member | None, origin: Origin) -> None:
        if group and member and group.name != names.EVERYONE:
            self.add(s.AlterGroup(group.name, True, (member,)), origin)

    def workspace(self, id_: str, origin: Origin) -> str:
        """Declare a workspace, and give its name: one from a variable or a resource, or its ID."""
        name = self.variables.get(f"workspace.{id_}") or self.aliases.get(("workspace", id_), id_)
        self.add(s.CreateWorkspace(name, if_not_exists=True), origin)
        return name

    def settle(self) -> None:
        """Take the steps that were left for later."""
        for origin, step in self._later:  # a step may add another
            with self.reading(origin):
                step()
        self._later.clear()
        for last_step, origin in self._last.items():
            with self.reading(origin):
                last_step(self, origin)
        self._last.clear()

    def items(self) -> Iterator[Item]:
        self.settle()
        for sort in _ORDER:
            if sort is s.Declare:
                yield from self._declarations()
            yield from sorted(self.statements[sort], key=_rank)
            for stream in self._streams[sort]:
                yield from stream

    def _declarations(self) -> Iterator[Item]:
        """Every object first and the bodies after, so that each body finds what it reads."""

        def rank(each: s.Declare) -> tuple[int, int]:
            kind = each.target.kind
            made = _MADE_FROM_OTHERS.index(kind) if kind in _MADE_FROM_OTHERS else -1
            return len(each.target.parts), made

        objects = sorted(self.objects.values(), key=rank)
        yield from (replace(each, body=None) if each.body else each for each in objects)
        yield from (each for each in objects if each.body)
        views = (each for each in objects if each.target.kind.endswith("VIEW") and not each.body)
        if bare := [each for each in views if each.target.parts[1].lower() != "information_schema"]:
            message = f"{len(bare):,} view(s) have no definition here, so what they read is unknown"
            yield Notice(bare[0].origin, message)


def identity(target: s.Ref) -> tuple[str, ...]:
    """A key that is equal for any two references to one securable."""
    namespace = KINDS[names.default_kind(target.kind)].namespace
    return namespace, *(
        target.parts if namespace == "GOVERNED TAG" else map(str.lower, target.parts)
    )


def _contradiction(other: Origin) -> Refusal:
    message = "this contradicts another row or resource"
    return Refusal(message, f"Keep only one of the two. The other is at {other}.")


def subject_of(statement: s.Statement) -> Hashable:
    """A key for what the statement decides, if no other may decide that differently."""
    detail: object
    match statement:
        case s.SetActive():
            return "SetActive", statement.name.lower()
        case s.SetOwner() | s.SetRowFilter() | s.SetIsolation() | s.SetReadOnly():
            detail = None
        case s.SetMask():
            detail = statement.column.lower()
        case s.SetTags():
            detail = (statement.column or "").lower(), statement.tags[0][0]
        case s.ReplaceGrants():
            detail = statement.grantee
        case s.Bind():
            detail = statement.workspace
        case s.CreatePolicy():
            detail = statement.name.lower()
        case _:
            return None
    return type(statement).__name__, identity(statement.target), detail


def _folded(statement: s.Statement) -> object:
    if isinstance(statement, s.SetActive):
        return statement.active
    assert isinstance(statement, s.Targeted)
    return replace(statement, target=s.Ref(""))


def _rank(item: Item) -> bool:
    """Groups go before display names that may equal theirs, and full lists before partial ones."""
    if type(item) is s.CreatePrincipal:
        return item.display_name is not None
    return type(item) is s.ReplaceGrants and item.grantee is not None
