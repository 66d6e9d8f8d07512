"""Whole estates, for testing code that is built on policycore."""

from hypothesis import strategies as st

from policycore.engine.engine import Engine
from policycore.engine.loading import loads
from policycore.errors import RequestError

_PRIVILEGES = ["SELECT", "MODIFY", "MANAGE", "APPLY TAG", "ALL PRIVILEGES"]
_WORKSPACES = ("bi", "dev")


def estates(*, size: int = 3) -> st.SearchStrategy[Engine]:
    """An engine for each of `estate_scripts`."""
    return estate_scripts(size=size).map(loads)


def estate_scripts(*, size: int = 3) -> st.SearchStrategy[str]:
    """SQL with nested groups, grants, owners, bindings, views, masks, filters and tag policies.

    There are up to `size` users, groups and tables in a schema.
    """
    if size < 1:
        raise RequestError(f"size is 1 or more, not {size}")
    return _scripts(size)


@st.composite
def _scripts(draw: st.DrawFn, size: int) -> str:
    def several(prefix: str, most: int) -> list[str]:
        return [f"{prefix}{number}" for number in range(draw(st.integers(1, most)))]

    def one(choices: list[str] | tuple[str, ...]) -> str:
        return draw(st.sampled_from(choices))

    users, groups = several("user", size), several("group", size)
    everyone = ["`account users`", *groups, *users]
    lines = [f"CREATE WORKSPACE {each}" for each in _WORKSPACES]
    lines += [f"CREATE USER {each}" for each in users] + [f"CREATE GROUP {each}" for each in groups]
    for number, group in enumerate(groups):  # only later groups join, so there is no cycle
        joining = [f"USER {each}" for each in users] + [f"GROUP {g}" for g in groups[number + 1 :]]
        chosen = draw(st.lists(st.sampled_from(joining), unique=True, max_size=3))
        lines += [f"ALTER GROUP {group} ADD {each}" for each in chosen]
    catalogs = several("catalog", 2)
    schemas = [each for catalog in catalogs for each in several(f"{catalog}.schema", 2)]
    tables = [each for schema in schemas for each in several(f"{schema}.table", size)]
    containers = [f"CATALOG {each}" for each in catalogs] + [f"SCHEMA {each}" for each in schemas]
    objects = containers + [f"TABLE {each}" for each in tables]
    lines += [f"CREATE {each}" for each in containers]
    lines += [f"CREATE TABLE {each} (id BIGINT, email STRING)" for each in tables]
    mask, row_filter = f"{schemas[0]}.redact", f"{schemas[0]}.few_rows"
    is_member = f"is_account_group_member('{one(groups)}')"
    lines += [
        f"CREATE FUNCTION {mask}(value STRING) RETURN IF({is_member}, value, '***')",
        f"CREATE FUNCTION {row_filter}(id BIGINT) RETURN {is_member} OR id < 10",
        f"CREATE VIEW {schemas[0]}.contacts AS SELECT id, email AS contact FROM {one(tables)}",
    ]
    lines += [f"GRANT USE CATALOG, USE SCHEMA ON CATALOG {c} TO {one(everyone)}" for c in catalogs]
    objects.append(f"VIEW {schemas[0]}.contacts")
    options = [
        lambda: f"GRANT SELECT ON {one(objects)} TO {one(everyone)}",
        lambda: f"GRANT {one(_PRIVILEGES)} ON {one(objects[:-1])} TO {one(everyone)}",
        lambda: f"GRANT USE SCHEMA ON {one(containers)} TO {one(everyone)}",
        lambda: f"ALTER {one(objects)} OWNER TO {one(everyone[1:])}",
        lambda: (
            f"BIND CATALOG {one(catalogs)} TO WORKSPACE {one(_WORKSPACES)}{one(['', ' READ ONLY'])}"
        ),
        lambda: f"ALTER TABLE {one(tables)} ALTER COLUMN email SET TAGS ('pii' = 'email')",
        lambda: f"ALTER {one(objects)} SET TAGS ('tier' = '{one(['gold', 'silver'])}')",
        lambda: f"ALTER TABLE {one(tables)} ALTER COLUMN email SET MASK {mask}",
        lambda: f"ALTER TABLE {one(tables)} SET ROW FILTER {row_filter} ON (id)",
        lambda: (
            f"CREATE OR REPLACE POLICY hide_pii ON {one(containers)} COLUMN MASK {mask}"
            f" TO `account users` EXCEPT {one(groups)} FOR TABLES"
            " MATCH COLUMNS has_tag('pii') AS personal ON COLUMN personal"
        ),
    ]
    chosen_options = draw(st.lists(st.sampled_from(options), min_size=size, max_size=8 * size))
    lines += [option() for option in chosen_options]  # type: ignore[no-untyped-call]
    return "".join(f"{line};\n" for line in lines)
