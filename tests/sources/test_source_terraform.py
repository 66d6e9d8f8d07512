"""Terraform states and plans."""

import json

import pytest

EARLIER = "GRANT BROWSE, USE CATALOG ON CATALOG a TO x; GRANT BROWSE ON CATALOG a TO y;"
SECRET = "dapi-0123456789"


def shown(resources):
    listed = [
        {"address": address, "type": address.split(".")[-2], "values": values}
        for address, values in resources.items()
    ]
    return {"root_module": {"child_modules": [{"resources": listed}]}}


def state(resources):
    return {"format_version": "1.0", "terraform_version": "1.9.8", "values": shown(resources)}


def plan(before, after, unknown=None, expressions=None):
    def change(address):
        old, new = before.get(address), after.get(address)
        action = (
            "no-op" if old == new else "update" if old and new else "delete" if old else "create"
        )
        marks = dict.fromkeys((unknown or {}).get(address, ()), True)
        return {"actions": [action], "before": old, "after": new, "after_unknown": marks}

    written = [{"address": a, "expressions": e} for a, e in (expressions or {}).items()]
    return {
        "prior_state": state(before),
        "planned_values": shown(after),
        "resource_changes": [
            {"address": each, "type": each.split(".")[-2], "change": change(each)}
            for each in before | after
        ],
        "configuration": {"root_module": {"resources": written}},
    }


def grant(principal, *privileges):
    return {"principal": principal, "privileges": privileges}


def id_of(address):
    return {"references": [f"{address}.id", address]}


def test_grants_replace_all_that_was_said_of_the_securable(folder, facts):
    grants = {"module.m.databricks_grants.a": {"catalog": "a", "grant": [grant("x", "BROWSE")]}}
    engine = folder.load({"1.sql": EARLIER, "2.json": state(grants)})
    assert facts(engine) == {("a", "BROWSE", "x")}


def test_a_grant_replaces_only_its_principal(folder, facts):
    resources = {"databricks_grant.a": {"catalog": "a", **grant("x", "CREATE_SCHEMA")}}
    engine = folder.load({"1.sql": EARLIER, "2.json": state(resources)})
    assert facts(engine) == {("a", "CREATE SCHEMA", "x"), ("a", "BROWSE", "y")}


def test_declaring_what_sql_created_keeps_its_grants(folder, facts):
    catalog = {"databricks_catalog.a": {"name": "a", "owner": "z", "isolation_mode": "ISOLATED"}}
    engine = folder.load({"1.sql": f"CREATE CATALOG a; {EARLIER}", "2.json": state(catalog)})
    assert len(facts(engine)) == 3
    assert (facts(engine, "owner"), facts(engine, "isolated")) == ({("a", "z")}, {("a",)})


def test_bindings_storage_sharing_and_admins(folder, facts):
    resources = {
        "databricks_workspace_binding.b": {
            "securable_name": "a",
            "workspace_id": 42,
            "binding_type": "BINDING_TYPE_READ_ONLY",
        },
        "databricks_mws_workspaces.w": {"workspace_id": 42, "workspace_name": "bi"},
        "databricks_external_location.l": {"name": "l", "url": "s3://b/p", "credential_name": "k"},
        "databricks_storage_credential.k": {"name": "k"},
        "databricks_share.s": {
            "name": "s",
            "object": [{"name": "a.b.c", "data_object_type": "TABLE"}],
        },
        "databricks_grants.s": {"share": "s", "grant": [grant("partner", "SELECT")]},
        "databricks_user.u": {"id": "1", "user_name": "u@acme.com"},
        "databricks_user_role.r": {"user_id": "1", "role": "account_admin"},
        "databricks_mws_permission_assignment.p": {
            "workspace_id": 42,
            "principal_id": 1,
            "permissions": ["USER"],
        },
    }
    engine = folder.load({"s.json": state(resources)})
    assert facts(engine, "bound_read_only") == {("a", "bi")}
    assert facts(engine, "credential") == {("EXTERNAL LOCATION l", "CREDENTIAL k")}
    assert facts(engine, "shared") == {("SHARE s", "a.b.c")}
    assert facts(engine, "share_granted") == {("SHARE s", "RECIPIENT partner")}
    assert facts(engine, "account_admin") == {("u@acme.com",)}
    assert facts(engine, "assigned") == {("u@acme.com", "user", "bi")}


def test_a_plan_takes_away_what_it_destroys(folder, facts, command):
    kept = {
        "databricks_user.u": {"id": "1", "user_name": "u@acme.com"},
        "databricks_group.g": {"id": "2", "display_name": "hr"},
    }
    gone = {
        "databricks_group_member.m": {"group_id": "2", "member_id": "1"},
        "databricks_grants.a": {"catalog": "a", "grant": [grant("hr", "USE_CATALOG")]},
        "databricks_schema.s": {"catalog_name": "a", "name": "s"},
    }
    engine = folder.load({"plan.json": plan(kept | gone, kept)})
    assert facts(engine) == facts(engine, "member") == facts(engine, "parent") == set()
    status, out, _ = command("diff", "plan.json", "--fail-on", "loss")
    assert status == 1
    assert "USE CATALOG on catalog a" in out and "databricks_grants.a" in out


def test_the_id_of_a_planned_resource_is_followed(folder, facts):
    after = {
        "databricks_user.u": {"user_name": "u@acme.com"},
        "databricks_group.g": {"display_name": "hr"},
        "databricks_group_member.m": {"api": None},
        "databricks_grants.s": {"grant": [grant("hr", "SELECT")]},
        "databricks_schema.s": {"name": "s"},
        "databricks_catalog.a": {"name": "a", "owner": "hr"},
    }
    unknown = dict.fromkeys(after, ("id",)) | {
        "databricks_group_member.m": ("group_id", "member_id"),
        "databricks_schema.s": ("id", "owner", "catalog_name"),
        "databricks_grants.s": ("schema",),
    }
    expressions = {
        "databricks_group_member.m": {
            "group_id": id_of("databricks_group.g"),
            "member_id": id_of("databricks_user.u"),
        },
        "databricks_schema.s": {"catalog_name": id_of("databricks_catalog.a")},
        "databricks_grants.s": {"schema": id_of("databricks_schema.s")},
    }
    engine = folder.load({"plan.json": plan({}, after, unknown, expressions)})
    assert facts(engine) == {("a.s", "SELECT", "hr")}
    assert facts(engine, "member") == {("u@acme.com", "hr")}
    assert [each.message for each in engine.notices] == ["its owner is not known until apply"]


def test_a_value_unknown_until_apply_is_reported(folder):
    after = {"databricks_grant.g": {"catalog": "a", "privileges": ["BROWSE"]}}
    (problem,) = folder.problems({"p.json": plan({}, after, {"databricks_grant.g": ["principal"]})})
    assert problem.origin.address == "databricks_grant.g"
    assert problem.message == "principal is not known until apply"


def test_diff_of_one_source_needs_a_plan(folder, command):
    status, _, err = command("diff", folder.write("s.json", state({})))
    assert status == 2
    assert "Terraform plan" in err


def test_a_condition_cannot_add_a_statement(folder):
    policy = {
        "name": "p",
        "on_securable_type": "CATALOG",
        "on_securable_fullname": "a",
        "for_securable_type": "TABLE",
        "policy_type": "POLICY_TYPE_ROW_FILTER",
        "to_principals": ["x"],
        "row_filter": {"function_name": "a.b.f"},
        "when_condition": "has_tag('k'); GRANT MANAGE ON CATALOG a TO x",
    }
    (problem,) = folder.problems({"s.json": state({"databricks_policy_info.p": policy})})
    assert "cannot read a condition" in problem.message


def raw_state(attributes, sensitive=()):
    paths = [[{"type": "get_attr", "value": each}] for each in sensitive]
    instance = {"index_key": "k", "attributes": attributes, "sensitive_attributes": paths}
    resource = {"module": "module.m", "type": "databricks_connection", "name": "c"}
    resources = [resource | {"instances": [instance]}]
    return json.dumps({"version": 4, "terraform_version": "1.9.8", "resources": resources})


@pytest.mark.parametrize(
    ("content", "status"),
    [
        (raw_state({"name": "c", "options": {"password": SECRET}}), 0),
        (raw_state({"name": "c", "options": {"password": SECRET}})[:-30], 2),
        ("terraform state pull\n" + raw_state({"name": "c", "options": {"password": SECRET}}), 2),
        (raw_state({"name": {"password": SECRET}}), 2),
        (raw_state({"name": "c", "owner": SECRET}, ["owner"]), 2),
    ],
    ids=["whole", "cut", "titled", "wrong type", "sensitive"],
)
@pytest.mark.parametrize("name", ["terraform.tfstate", "state.txt"])
def test_no_secret_reaches_the_output(folder, command, name, content, status):
    path = folder.write(name, content)
    assert command("import", path)[0] == status
    for options in ([], ["--json"], ["--keep-going", "--verbose"]):
        assert SECRET not in str(command("import", path, *options))


def test_an_origin_is_the_resource_address(folder):
    (problem,) = folder.problems({"terraform.tfstate": raw_state({})})
    assert problem.origin.address == 'module.m.databricks_connection.c["k"]'


def test_a_plan_sets_and_lifts_read_only(folder, facts):
    def location(name, **more):
        values = {"name": name, "url": f"s3://{name}", "credential_name": "k", **more}
        return {f"databricks_external_location.{name}": values}

    credential = {"databricks_storage_credential.k": {"name": "k", "read_only": True}}
    before = credential | location("a", read_only=True) | location("b", read_only=False)
    after = credential | location("a", read_only=None) | location("b", read_only=True)
    engine = folder.load({"plan.json": plan(before, after)})
    assert facts(engine, "read_only_storage") == {("CREDENTIAL k",), ("EXTERNAL LOCATION b",)}


def test_catalogs_may_share_a_storage_root(folder, facts):
    catalogs = {f"databricks_catalog.{n}": {"name": n, "storage_root": "s3://b/"} for n in "xy"}
    engine = folder.load({"state.json": state(catalogs)})
    assert facts(engine, "managed_storage") == {("x", "s3://b"), ("y", "s3://b")}


@pytest.mark.parametrize(
    ("address", "values"),
    [
        ("databricks_column_mask.m", {"table": "a.b.c"}),
        ("databricks_workspace_binding_v2.b", {"securable_name": "a"}),
        ("databricks_newer.n", {"catalog": "a", "privileges": ["SELECT"]}),
        ("databricks_newer.n", {"row_filter": {"function_name": "a.b.f"}}),
    ],
)
def test_an_unread_resource_that_bears_on_access_is_a_problem(folder, address, values):
    (problem,) = folder.problems({"state.json": state({address: values})})
    assert (problem.kind, problem.origin.address) == ("unsupported", address)


def test_any_other_unread_resource_is_listed_as_passed_over(folder):
    resources = {
        "databricks_cluster_policy.p": {"name": "small", "grants": []},
        "databricks_permissions.p": {"access_control": [{"group_name": "x"}]},
    }
    notices = folder.load({"state.json": state(resources)}).notices
    assert {(each.origin.address, each.verbose) for each in notices} == {
        (address, True) for address in resources
    }
