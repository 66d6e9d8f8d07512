"""The bodies of AuthZEN's requests. As its specification asks, unknown fields are passed over."""

from typing import Annotated, Any, Literal, NotRequired

from pydantic import Field, StrictBool
from typing_extensions import TypedDict  # pydantic cannot read typing's own before Python 3.12

from policycore import limits
from policycore.server.paging import Size


class SubjectProperties(TypedDict, total=False):
    groups: list[str] | None


class ResourceProperties(TypedDict, total=False):
    columns: list[str] | None


class Subject(TypedDict):
    """`type` is user, service_principal, group or recipient."""

    type: str
    id: str
    properties: NotRequired[SubjectProperties | None]


class Action(TypedDict):
    """A privilege or an operation, such as SELECT, USE_SCHEMA or DROP."""

    name: str


class Resource(TypedDict):
    """`type` is a kind of securable, such as table or external_location, or else path."""

    type: str
    id: str
    properties: NotRequired[ResourceProperties | None]


class Sought(TypedDict):
    """What a search looks for."""

    type: str


class Context(TypedDict, total=False):
    workspace: str | None
    compute: str | None
    groups: list[str] | None
    applies_masks: StrictBool | None


class InContext(TypedDict, total=False):
    context: Context | None


class Evaluation(InContext):
    subject: Subject
    action: Action
    resource: Resource


class PartOfEvaluation(InContext, total=False):
    subject: Subject
    action: Action
    resource: Resource


class BatchOptions(TypedDict, total=False):
    evaluations_semantic: Literal["execute_all", "deny_on_first_deny", "permit_on_first_permit"]


class Batch(PartOfEvaluation, total=False):
    """What stands beside `evaluations` is the default for each of them."""

    evaluations: Annotated[list[PartOfEvaluation], Field(max_length=limits.BATCH_ITEMS)]
    options: BatchOptions


class Verdict(TypedDict):
    decision: bool
    context: NotRequired[dict[str, Any]]


class Verdicts(TypedDict):
    evaluations: list[Verdict]


class PageAsked(TypedDict, total=False):
    token: str | None
    limit: Size | None


class Search(InContext, total=False):
    page: PageAsked | None


class SubjectSearch(Search):
    subject: Sought
    action: Action
    resource: Resource


class ResourceSearch(Search):
    subject: Subject
    action: Action
    resource: Sought


class ActionSearch(Search):
    subject: Subject
    resource: Resource


class PageGiven(TypedDict):
    next_token: str
    count: int


class Found(TypedDict):
    page: PageGiven
    results: list[dict[str, str]]


class Query(InContext):
    subject: Subject
    sql: str
    dialect: NotRequired[Literal["duckdb", "spark"]]
    catalog: NotRequired[str | None]
    schema: NotRequired[str | None]
