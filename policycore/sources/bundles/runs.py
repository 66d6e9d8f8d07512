"""The code that a target's pipelines and jobs run, in order, each with the values it is given."""

import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from graphlib import CycleError, TopologicalSorter
from itertools import pairwise
from typing import Any, NamedTuple

import orjson

from policycore import limits
from policycore.errors import Notice, Origin, Problem, Refusal
from policycore.metastore.names import LEGACY_CATALOG
from policycore.sources.bundles.configuration import merged
from policycore.sources.bundles.references import CHARACTERS_PER_VALUE
from policycore.sources.bundles.targets import Target
from policycore.sources.records import Record
from policycore.unknowns import unknowns_in
from policycore.yaml_documents import Located

_DYNAMIC = re.compile(r"\{\{\s*([A-Za-z_][\w.`-]*+)\s*\}\}")
_LIBRARIES = (("notebook", "path"), ("file", "path"), ("glob", "include"))
_AFTER_FAILURE = ("AT_LEAST_ONE_FAILED", "ALL_FAILED")
_CATALOG_SETTINGS = (
    "spark.databricks.sql.initial.catalog.name",
    "spark.databricks.sql.initial.catalog.namespace",
)

Values = Mapping[str, str]


class CodePath(NamedTuple):
    """A path or pattern as it was written."""

    path: str
    origin: Origin  # a relative path starts from this file's folder
    is_entry_point: bool = False  # then the path is a wheel's `package:name`


class TaskRun(NamedTuple):
    """One task or one pipeline."""

    code: tuple[CodePath, ...]
    values: Values
    origin: Origin
    catalog: str = ""
    schema: str = ""
    is_pipeline: bool = False
    is_sure: bool = True  # otherwise it runs on a condition that only a run would tell
    started_by: str = ""  # the address of the outermost job, or of a pipeline on its own


class Runs:
    def __init__(self, target: Target) -> None:
        self._target = target
        self._pipelines, self._jobs = target.resources("pipelines"), target.resources("jobs")
        self._by_id = {
            target.unknown(f"{each.origin.address}.id"): each
            for each in (*self._pipelines.values(), *self._jobs.values())
        }
        self.code: set[CodePath] = set()  # all that `all` met, also in tasks that never run
        self._started: set[Origin] = set()  # the jobs and pipelines that something else starts
        self._waiting: set[Origin] = set()  # the jobs that have a parameter with no value
        self._calling: list[Origin] = []

    def all(self) -> list[TaskRun | Problem | Notice]:
        """Pipelines that no job starts come first, as jobs often grant on their tables."""
        jobs = [(job, self._guarded(job, self._job(job, {}))) for job in self._jobs.values()]
        started = [
            run
            for each in self._target.resources("job_runs").values()
            for run in self._guarded(each, self._start_job(each, {}, {}))
        ]
        pipelines = [
            run
            for each in self._pipelines.values()
            if each.origin not in self._started
            for run in self._guarded(each, self._pipeline(each, {}))
        ]
        # A job that waits for its caller's values is not run without them.
        unneeded = self._started & self._waiting
        alone = [runs for job, runs in jobs if job.origin not in unneeded]
        return [*pipelines, *(run for runs in alone for run in runs), *started]

    def _guarded(
        self, resource: Record, runs: Iterator[TaskRun]
    ) -> list[TaskRun | Problem | Notice]:
        found: list[TaskRun | Problem | Notice] = []
        try:
            found.extend(run._replace(started_by=resource.origin.address) for run in runs)
        except Refusal as refusal:
            self._calling.clear()
            if resource.origin.file.endswith(".py"):  # its files are then read alone
                found.append(Notice(resource.origin, f"not followed: {refusal.message}"))
            else:
                found.append(refusal.at(resource.origin))
        return found

    def _pipeline(self, pipeline: Record, passed: Values) -> Iterator[TaskRun]:
        code = tuple(
            _code(library.record(sort), key, pipeline.origin)
            for library in pipeline.records("libraries")
            for sort, key in _LIBRARIES
            if library.record(sort).optional(key)
        )
        self.code.update(code)
        values = {**self._values(pipeline, "configuration"), **self._values(pipeline, "parameters")}
        catalog = pipeline.optional("catalog") or LEGACY_CATALOG
        schema = pipeline.optional("schema", "target")
        yield TaskRun(
            code, {**values, **passed}, pipeline.origin, catalog, schema, is_pipeline=True
        )

    def _job(self, job: Record, passed: Values) -> Iterator[TaskRun]:
        if job.origin in self._calling or len(self._calling) >= limits.BUNDLE_REFERENCES:
            raise Refusal("this job starts itself, or leads through too many other jobs")
        self._calling.append(job.origin)
        declared = _by_key(job, "parameters", "name")
        defaults = {name: each.fields.get("default") for name, each in declared.items()}
        if any(v in ("", self._target.unknown(f"var.{name}")) for name, v in defaults.items()):
            self._waiting.add(job.origin)
        parameters = {**self._filled(defaults, {}), **passed}
        context = {f"job.parameters.{name}": value for name, value in parameters.items()}
        tasks = _by_key(job, "tasks", "task_key")
        clusters = _by_key(job, "job_clusters", "job_cluster_key")
        will_run: dict[str, bool | None] = {}
        outcomes: dict[str, str] = {}
        for key in _in_order(tasks):
            task = tasks[key]
            will_run[key] = _will_run(task, will_run, outcomes)
            if (condition := task.record("condition_task")).fields:
                outcomes[key] = _outcome(self._filled(condition.fields, context))
            for run in self._task(task, parameters, context, clusters):
                self.code.update(run.code)
                if will_run[key] is not False:
                    yield run if will_run[key] else run._replace(is_sure=False)
        self._calling.pop()

    def _task(
        self, task: Record, parameters: Values, context: Values, clusters: dict[str, Record]
    ) -> Iterator[TaskRun]:
        self._target.budget.spend(limits.BUNDLE_VALUES // limits.BUNDLE_TASKS)
        if (loop := task.record("for_each_task")).fields:
            for inputs in self._inputs(loop, context):
                yield from self._task(
                    loop.record("task"), parameters, {**context, **inputs}, clusters
                )
        elif (refresh := task.record("pipeline_task")).fields:
            if pipeline := self._started_by(refresh, "pipeline_id"):
                own = self._values(refresh, "parameters", context)
                yield from self._pipeline(pipeline, own)
        elif (call := task.record("run_job_task")).fields:
            yield from self._start_job(call, parameters, context)
        elif found := self._script(task, context):
            (code, own), wheel = found, task.record("python_wheel_task")
            cluster = clusters.get(task.optional("job_cluster_key"), task).record("new_cluster")
            settings = self._values(cluster, "spark_conf")
            catalog = next(filter(None, map(settings.get, _CATALOG_SETTINGS)), "")
            # Of a job's parameter and a task's of the same name, the job's wins.
            has_command_line = task.value("spark_python_task") or wheel.value("parameters")
            values = own if has_command_line else {**own, **parameters}
            yield TaskRun((code,), {**settings, **values}, task.origin, catalog)

    def _script(self, task: Record, context: Values) -> tuple[CodePath, Values] | None:
        if (notebook := task.record("notebook_task")).fields:
            values = self._values(notebook, "base_parameters", context)
            return _code(notebook, "notebook_path", task.origin), values
        if (file := (sql := task.record("sql_task")).record("file")).fields:
            return _code(file, "path", task.origin), self._values(sql, "parameters", context)
        if (python := task.record("spark_python_task")).fields:
            options = _options(python.value("parameters"))
            return _code(python, "python_file", task.origin), self._filled(options, context)
        if (wheel := task.record("python_wheel_task")).fields:
            entry = f"{wheel.optional('package_name')}:{wheel.optional('entry_point')}"
            options = _options(wheel.value("parameters")) | wheel.record("named_parameters").fields
            return CodePath(entry, task.origin, is_entry_point=True), self._filled(options, context)
        return None

    def _start_job(self, call: Record, parameters: Values, context: Values) -> Iterator[TaskRun]:
        if job := self._started_by(call, "job_id"):
            own = self._values(call, "job_parameters", context)
            yield from self._job(job, {**own, **parameters})

    def _started_by(self, task: Record, key: str) -> Record | None:
        if found := self._by_id.get(task.optional(key)):
            self._started.add(found.origin)
        return found

    def _inputs(self, loop: Record, context: Values) -> Iterator[Values]:
        """One round for each input, or a single one with an unknown input."""
        inputs = None
        with suppress(orjson.JSONDecodeError):
            inputs = orjson.loads(self._filled(loop.fields, context).get("inputs", ""))
        if not isinstance(inputs, list):
            yield {}
            return
        for each in inputs:
            fields = each if isinstance(each, dict) else {}
            yield {"input": _text(each)} | {f"input.{k}": _text(v) for k, v in fields.items()}

    def _values(self, holder: Record, key: str, context: Values | None = None) -> Values:
        return self._filled(holder.record(key).fields, context or {})

    def _filled(self, written: Mapping[str, Any], context: Values) -> Values:
        """With `{{job.parameters.x}}` and its like filled in. What is not text is unknown."""

        def fill(reference: re.Match[str]) -> str:
            path = reference[1].replace("`", "")
            address = path if "." in path else f"task.{path}"
            value = context[path] if path in context else self._target.unknown(address)
            self._target.budget.spend(len(value) // CHARACTERS_PER_VALUE)
            return value

        return {
            name: _DYNAMIC.sub(fill, value)
            if isinstance(value, str)
            else self._target.unknown(f"var.{name}")
            for name, value in written.items()
        }


def _code(holder: Record, key: str, resource: Origin) -> CodePath:
    assert isinstance(holder.fields, Located)
    return CodePath(
        holder.text(key), holder.fields.origin_of(key)._replace(address=resource.address)
    )


def _by_key(job: Record, field: str, key: str) -> dict[str, Record]:
    """The entries of a list, with a target's merged into those that have the same key."""
    layers: dict[str, list[Any]] = {}
    for position, entry in enumerate(job.records(field)):
        layers.setdefault(entry.optional(key) or f" {position}", []).append(entry.fields)
    return {name: Record(merged(each), job.origin) for name, each in layers.items()}


def _in_order(tasks: dict[str, Record]) -> list[str]:
    sorter: TopologicalSorter[str] = TopologicalSorter(dict.fromkeys(tasks, ()))
    for key, task in tasks.items():
        sorter.add(key, *(each.optional("task_key") for each in task.records("depends_on")))
    try:
        return [key for key in sorter.static_order() if key in tasks]
    except CycleError:
        raise Refusal("the tasks of this job depend on one another in a circle") from None


def _will_run(task: Record, earlier: dict[str, bool | None], outcomes: Values) -> bool | None:
    """Whether the task runs. None if only a run would tell."""
    if task.optional("disabled").lower() == "true":
        return False
    met: list[bool | None] = []
    for each in task.records("depends_on"):
        key, wanted = each.optional("task_key"), each.optional("outcome").lower()
        ran = earlier.get(key, True)
        if ran is not False and wanted:
            ran = (outcomes[key] == wanted and ran) if outcomes.get(key) else None
        met.append(ran)
    run_if = task.optional("run_if") or "ALL_SUCCESS"
    if not met:
        return True
    if run_if in _AFTER_FAILURE:
        return None
    if all(each is False for each in met):
        return False
    if run_if == "ALL_SUCCESS":
        return all(met) or None
    return any(met) or None


def _outcome(condition: Values) -> str:
    """The outcome of an if/else task as `depends_on` spells it, or "" if only a run would tell."""
    left, right, operator = (condition.get(key, "") for key in ("left", "right", "op"))
    if operator not in ("EQUAL_TO", "NOT_EQUAL") or unknowns_in(left + right):
        return ""
    return "true" if (left == right) == (operator == "EQUAL_TO") else "false"


def _options(arguments: object) -> dict[str, Any]:
    """`--name value` and `--name=value`, from a command line."""
    options: dict[str, Any] = {}
    for each, following in pairwise([*arguments, None] if isinstance(arguments, list) else ()):
        if isinstance(each, str) and each.startswith("--"):
            name, equals, value = each[2:].partition("=")
            options[name.replace("-", "_")] = value if equals else following
    return options


def _text(value: object) -> str:
    return value if isinstance(value, str) else orjson.dumps(value).decode()
