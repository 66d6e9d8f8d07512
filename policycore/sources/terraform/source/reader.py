"""One deployment of a root module, as statements."""

from collections.abc import Iterator

from policycore.errors import Notice, Origin, Problem
from policycore.language import statements as s
from policycore.language.parser import Item
from policycore.sources.reading import Reading
from policycore.sources.rivals import GivenGrants
from policycore.sources.terraform.documents import Resource
from policycore.sources.terraform.reader import gather
from policycore.sources.terraform.source.deployments import Deployment, Inputs
from policycore.sources.terraform.source.modules import Module, Modules
from policycore.sources.terraform.source.resources import (
    MissingSource,
    UnderCondition,
    advice_for,
    resources_below,
)
from policycore.sources.terraform.source.scopes import ModuleScope, RootContext
from policycore.sources.terraform.source.states import Recorded
from policycore.unknowns import OWN_WORKSPACE, variable_of

_GIVES_NO_ACCESS = (s.CreatePrincipal, s.CreateWorkspace, Problem, Notice)


def read_deployment(
    reading: Reading,
    modules: Modules,
    root: Module,
    deployment: Deployment,
    states: list[Recorded],
    is_the_only_one: bool,
) -> Iterator[Item]:
    yield from (each.problem for each in deployment.files if each.problem)
    # A plan knows more than the state that it was made from. Of two states, neither is trusted.
    plans = [each for each in states if each.variables] or states
    state = plans[0] if len(plans) == 1 and is_the_only_one else Recorded(root.folder, [], {})
    for each in states:
        message = "the .tf files are read in its place: to load it by itself, name it outright"
        yield Notice(Origin(str(each.path)), message)
    given = reading.scripts.variables.given
    recorded = {each.attributes.origin.address: each for each in state.resources}
    fields = {address: each.attributes.fields for address, each in recorded.items()}
    label = reading.label(root.folder, deployment.label)
    run = RootContext(root, modules, given, fields, label, reading.first_users)
    scope = ModuleScope(run, root, Inputs(root, deployment, given, state.variables))
    resources: list[Resource] = []
    doubts: list[UnderCondition] = []
    for found in resources_below(scope):
        if isinstance(found, Resource):
            resources.append(found)
        elif isinstance(found, UnderCondition):
            doubts.append(found)
        elif isinstance(found, MissingSource):
            starts = (f"{found.address}.", f"{found.address}[")
            resources += [each for key, each in recorded.items() if f"{key}.".startswith(starts)]
        else:
            yield found
    # An ID that is not known yet stands for another principal in another root.
    directory = dict(reading.directory)
    variables = {variable_of(OWN_WORKSPACE): OWN_WORKSPACE, **given}
    items = [*gather(resources, directory, variables).items()]
    governing = {each.origin for each in items if not isinstance(each, _GIVES_NO_ACCESS)}
    for origin, name in doubts:
        if origin in governing:
            message = f"a condition depends on {name}, which has no value, so all of this is read"
            yield Problem(origin, "unsupported", message, advice_for(name))
    yield from _undoing_one_another(items)
    yield from items


def _undoing_one_another(items: list[Item]) -> Iterator[Problem]:
    given = GivenGrants()
    for each in (item for item in items if isinstance(item, s.ReplaceGrants)):
        if other := given.wiped_by(each):
            message = "two resources set one principal's privileges, and each undoes the other"
            yield Problem(each.origin, "refused", message, f"Keep only one. The other is {other}.")
        given.note(each)
