"""What a bundle deploys to one target: its variables, and its resources under their real names."""

import re
from collections.abc import Iterator, Mapping
from typing import Any

from policycore.errors import Origin, Problem
from policycore.sources.bundles.configuration import Configuration, merged, section
from policycore.sources.bundles.references import BundleBudget, Resolver, given_or_unknown
from policycore.sources.records import Record
from policycore.unknowns import known_pieces, unknowns_in
from policycore.yaml_documents import BadYaml, Located, parse_yaml

_MERGED = ("bundle", "workspace", "resources", "presets")
_TRIGGERS = ("schedule", "trigger", "continuous")
_DEVELOPMENT_PREFIX = "[dev ${workspace.current_user.short_name}] "
# The fields that name a catalog and a schema. They follow a schema that a prefix renames.
_PLACES = (
    ("volumes", "catalog_name", "schema_name"),
    ("secrets", "catalog_name", "schema_name"),
    ("registered_models", "catalog_name", "schema_name"),
    ("pipelines", "catalog", "schema"),
    ("pipelines", "catalog", "target"),
)
# The fields that make up a resource's `id` and `full_name`, which a deployment adds.
_NAMES = {
    **dict.fromkeys(("catalogs", "external_locations", "vector_search_indexes"), ("name",)),
    **dict.fromkeys(("database_catalogs", "synced_database_tables"), ("name",)),
    "schemas": ("catalog_name", "name"),
    **dict.fromkeys(
        ("volumes", "secrets", "registered_models"), ("catalog_name", "schema_name", "name")
    ),
}


class Target:
    def __init__(
        self,
        configuration: Configuration,
        name: str,
        given: Mapping[str, str],
        budget: BundleBudget,
    ) -> None:
        root = configuration.document
        own = section(section(root, "targets"), name)
        self.name, self.given, self.budget = name, given, budget
        self.problems: list[Problem] = []
        self._tree = tree = Located(root.origin)
        tree.absorb(root)
        for key in _MERGED:
            tree[key] = merged([section(root, key), section(own, key)])
        mode = own.get("mode") or tree["bundle"].get("mode")
        tree["bundle"].update(target=name, environment=name, mode=mode)
        tree["workspace"].setdefault("file_path", "${workspace.root_path}/files")
        tree["var"] = self._variables(section(own, "variables"), configuration.overrides(name))

        self._name_lookups(Resolver(tree, given, budget, early=True))
        self._resolver = self._early = Resolver(tree, given, budget, early=True)
        self.mode = self.settings("bundle").optional("mode")

    def deploy(self, made_in_python: Located | None = None) -> None:
        """Give the resources their deployed names. Until then only the settings can be read."""
        self._tree["resources"] = self._copied(merged([self._tree["resources"], made_in_python]))
        self._add_prefixes()
        self._name_blank_parameters()
        for sort in self.sorts():
            for key, fields in self._each(sort):
                self._add_computed_fields(sort, key, fields)
        self._resolver = Resolver(self._tree, self.given, self.budget)

    def written(self, sort: str) -> dict[str, Located]:
        """The resources as a mutator sees them: only references to other resources are left."""
        return {key: self._early.resolve(fields) for key, fields in self._each(sort)}

    def replace(self, sort: str, key: str, fields: Located) -> None:
        self._add_computed_fields(sort, key, fields)
        self._tree["resources"][sort][key] = fields

    def settings(self, key: str) -> Record:
        """A section outside `resources`, with its references filled in."""
        return Record(self._resolver.resolve(section(self._tree, key)), self._tree.origin_of(key))

    def sorts(self) -> list[str]:
        return list(self._tree["resources"])

    def resources(self, sort: str) -> dict[str, Record]:
        """The resources of one sort by key, with their references filled in."""
        listed = section(self._tree["resources"], sort)
        return {
            key: Record(self._resolver.resolve(fields), _addressed(fields.origin, sort, key))
            for key, fields in listed.items()
        }

    def _variables(self, own: Located, saved: Located) -> Located:
        declared, values = section(self._tree, "variables"), Located(self._tree.origin)
        self._lookups: dict[str, Any] = {}
        needed = set(_written_names(self._tree["resources"]))
        for name in (*declared, *own, *saved):
            entry = declared.get(name)
            entry = entry if isinstance(entry, dict) else {"default": entry}
            override = section(own, name)
            if override.get("default") is not None or override.get("lookup"):
                entry = {"type": entry.get("type"), **override}
            if (value := self.given.get(name, self.given.get(f"var.{name}"))) is not None:
                is_complex = entry.get("type") == "complex"
                values[name] = parse_yaml(value, f"--var {name}") if is_complex else value
                continue
            if entry.get("lookup"):
                self._lookups[name] = entry["lookup"]
            candidates = saved.get(name), entry.get("default"), self.unknown(f"var.{name}")
            # A blank where a name must stand waits for whoever deploys to fill it in.
            blanks = (None, "") if f"${{var.{name}}}" in needed else (None,)
            values[name] = next((each for each in candidates if each not in blanks), "")
        return values

    def _name_lookups(self, resolver: Resolver) -> None:
        """Name each lookup after what it asks for, so that asking for another shows in a diff."""
        for name, lookup in self._lookups.items():
            for sort, wanted in lookup.items() if isinstance(lookup, dict) else ():
                if isinstance(wanted := resolver.resolve(wanted), str):
                    self._tree["var"][name] = self.unknown(f"lookup.{sort}.{wanted}")

    def unknown(self, address: str) -> str:
        """What only a workspace can tell, unless it was given."""
        return given_or_unknown(address, self.given)

    def _copied(self, resources: Located) -> Located:
        """A copy down to the fields of each resource, which this target may then change."""

        def opened(parent: Located, key: str) -> Located:
            copy = Located(parent.origin_of(key))
            try:
                copy.absorb(
                    section(Located(copy.origin, {key: self._resolver.shallow(parent[key])}), key)
                )
            except BadYaml as refusal:
                self.problems.append(refusal.at(copy.origin))
            self.budget.spend(len(copy))
            return copy

        for sort in resources:
            resources[sort] = listed = opened(resources, sort)
            for key in list(listed):
                listed[key] = opened(listed, key)
                if not listed[key]:
                    del listed[key]
        return resources

    def _each(self, sort: str) -> Iterator[tuple[str, Located]]:
        return iter(section(self._tree["resources"], sort).items())

    def _add_prefixes(self) -> None:
        written = section(self._tree, "presets").get("name_prefix")
        prefix = self._resolver.resolve(written)
        if not prefix and self.mode == "development":
            prefix = self._resolver.resolve(_DEVELOPMENT_PREFIX)
        if not prefix:
            return
        schemas = {
            self._place(fields, "catalog_name", "name"): key
            for key, fields in self._each("schemas")
        }
        for sort, catalog, schema in _PLACES:
            for _, fields in self._each(sort):
                if (place := self._place(fields, catalog, schema)) and place in schemas:
                    fields[schema] = f"${{resources.schemas.{schemas[place]}.name}}"
        skips = self.settings("experimental").flag("skip_name_prefix_for_schema")
        for sort in ("registered_models",) if skips else ("registered_models", "schemas"):
            for _, fields in self._each(sort):
                if isinstance(name := fields.get("name"), str):
                    fields["name"] = _normalized(prefix) + name if type(prefix) is str else prefix

    def _place(self, fields: Located, *keys: str) -> tuple[str, ...]:
        place = tuple(self._resolver.resolve(fields.get(key)) for key in keys)
        return place if all(isinstance(each, str) for each in place) else ()

    def _add_computed_fields(self, sort: str, key: str, fields: Located) -> None:
        if parts := [f"${{resources.{sort}.{key}.{each}}}" for each in _NAMES.get(sort, ())]:
            fields["id"] = fields["full_name"] = ".".join(parts)
        if sort == "volumes":
            fields["volume_path"] = "/".join(("/Volumes", *parts))
        elif sort == "apps":
            name = self._early.resolve(fields.get("name"))
            principal = self.unknown(f"app.{name if isinstance(name, str) else key}")
            fields["service_principal_client_id"] = principal

    def _name_blank_parameters(self) -> None:
        """`default: ""` leaves the value to whoever starts the job, unless it starts by itself."""

        def named(entry: Any) -> Any:
            if not (isinstance(entry, Located) and entry.get("default") == ""):
                return entry
            value = self.unknown(f"var.{entry.get('name')}")
            return Located(entry.origin, {**entry, "default": value})

        for _, job in self._each("jobs"):
            if isinstance(job.get("parameters"), list) and not any(map(job.get, _TRIGGERS)):
                job["parameters"] = list(map(named, job["parameters"]))


def _written_names(resources: Located) -> Iterator[str]:
    """The values of the fields that cannot be left empty."""
    for sort, keys in {**_NAMES, "pipelines": ("catalog",)}.items():
        for fields in _mappings(resources.get(sort)):
            values = [*map(fields.get, keys)]
            values += (each.get("principal") for each in _mappings(fields.get("grants")))
            yield from (each for each in values if isinstance(each, str))


def _mappings(holder: object) -> list[Located]:
    values = [*holder.values()] if isinstance(holder, dict) else holder
    return [v for v in values if isinstance(v, Located)] if isinstance(values, list) else []


def _addressed(origin: Origin, sort: str, key: str) -> Origin:
    return origin._replace(address=f"resources.{sort}.{key}")


def _normalized(prefix: str) -> str:
    """`[dev ana] ` gives `dev_ana_`. An unknown value stays whole."""
    written = [each.replace("[", "").lower() for each in known_pieces(prefix)]
    pieces = [re.sub(r"[\W_]+", "_", each) for each in written]
    joined = "".join(map("".join, zip(pieces, [*unknowns_in(prefix), ""], strict=True)))
    return joined.strip("_") + ("_" if prefix.rstrip(" ").endswith("]") else "")
