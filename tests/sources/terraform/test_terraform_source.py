import os

import pytest

import policycore
from policycore.errors import Origin


def grant(name="g", catalog='"c"', principal='"ana"', privileges='["USE_CATALOG"]', extra=""):
    return (
        f'resource "databricks_grant" "{name}" {{\n  {extra}\n  catalog = {catalog}\n'
        f"  principal = {principal}\n  privileges = {privileges}\n}}\n"
    )


def all_grants(principal, catalog="main"):
    return (
        f'resource "databricks_grants" "g" {{\n catalog = "{catalog}"\n'
        f' grant {{\n principal = {principal}\n privileges = ["BROWSE"]\n }}\n}}\n'
    )


def state(*resources):
    listed = [
        {"mode": "managed", "type": f"databricks_{type_}", "name": name, "instances": [{"attributes": fields}], **more}
        for type_, name, fields, more in resources
    ]  # fmt: skip
    return {"version": 4, "terraform_version": "1.9.0", "resources": listed}


@pytest.fixture
def holders(folder, facts):
    """Who is granted something on what, and the messages of the problems."""

    def load(files, **options):
        engine = folder.load_all(files, keep_going=True, **options)
        return {(on, who) for on, _, who in facts(engine)}, [p.message for p in engine.problems]

    return load


ESTATE = {
    "main.tf": """
variable "env" { default = "dev" }
locals { teams = yamldecode(file("${path.module}/teams.yaml")) }
resource "databricks_catalog" "main" { name = "sales_${var.env}" }
resource "databricks_group" "team" {
  for_each     = local.teams
  display_name = "${each.key}-team"
}
resource "databricks_user" "people" {
  for_each  = toset(flatten(values(local.teams)[*].members))
  user_name = each.value
}
resource "databricks_group_member" "all" {
  for_each  = merge([for t, team in local.teams : { for m in team.members : "${t}/${m}" => [t, m] }]...)
  group_id  = databricks_group.team[each.value[0]].id
  member_id = resource.databricks_user.people[each.value[1]].id
}
resource "databricks_grants" "main" {
  catalog = databricks_catalog.main.id
  dynamic "grant" {
    for_each = databricks_group.team
    iterator = team
    content {
      principal  = team.value.display_name
      privileges = ["USE_CATALOG"]
    }
  }
}
module "schema" {
  source   = "./modules/schema"
  for_each = local.teams
  catalog  = databricks_catalog.main.name
  schema   = { name = each.key, readers = [databricks_group.team[each.key].display_name] }
}
resource "databricks_sql_table" "orders" {
  catalog_name = databricks_catalog.main.name
  schema_name  = module.schema["eu"].name
  name         = "orders"
}
""",
    "teams.yaml": "eu: {members: [ana@co.com]}\nus: {members: [bo@co.com]}\n",
    "terraform.tfvars": 'env = "prod"',
    "modules/schema/main.tf": """
variable "catalog" { type = string }
variable "schema" {
  type = object({ name = string, readers = list(string), allow = optional(set(string), ["USE_SCHEMA", "SELECT"]) })
}
resource "databricks_schema" "this" {
  catalog_name = var.catalog
  name         = var.schema.name
}
resource "databricks_grant" "readers" {
  count      = length(var.schema.readers)
  schema     = databricks_schema.this.id
  principal  = var.schema.readers[count.index]
  privileges = var.schema.allow
}
output "name" { value = databricks_schema.this.name }
""",
}


def test_a_root_with_loops_files_and_a_module(folder):
    engine = folder.load_all(ESTATE)
    assert engine.check("ana@co.com", "SELECT", "sales_prod.eu.orders")
    assert not engine.check("bo@co.com", "SELECT", "sales_prod.eu.orders")
    with engine.estate() as estate:
        origin = estate.store.origin("granted", "sales_prod.eu", "SELECT", "eu-team")
        assert sorted(estate.store.origins("top_level")).count(("<var.catalog>",)) == 0
    address = 'module.schema["eu"].databricks_grant.readers[0]'
    assert origin == Origin(os.path.join("modules", "schema", "main.tf"), 10, 0, address)


def test_one_file_stands_for_its_folder(folder, facts):
    whole = facts(folder.load_all(ESTATE | {"more.tf": grant(), "not_this.sql": "SELECT 1"}))
    assert (
        facts(policycore.load("more.tf")) == facts(policycore.load("more.tf", "main.tf")) == whole
    )


@pytest.mark.parametrize(
    "save",
    [
        lambda text: text.replace("\n", "\r\n").encode(),
        lambda text: text.encode("utf-8-sig"),
        lambda text: text.encode("utf-16"),
        lambda text: text.strip().encode(),
    ],
)
def test_files_as_people_save_them(folder, facts, save):
    clean = facts(folder.load_all(ESTATE))
    assert facts(folder.load_all({name: save(text) for name, text in ESTATE.items()})) == clean


def test_json_syntax(folder, facts):
    text = """{"variable": {"readers": {"type": "set(string)", "default": ["${literal}", "b"]}},
    "resource": {"databricks_grants": {
      "g": {"//": "a note", "catalog": "${lower(\\"C\\")}",
        "grant": {"principal": "a", "privileges": ["BROWSE"]},
        "dynamic": {"grant": {"for_each": "${var.readers}",
          "content": {"principal": "${grant.key}", "privileges": ["USE_CATALOG"]}}}}}}}"""
    engine = folder.load_all({"main.tf.json": text})
    assert {who for _, _, who in facts(engine)} == {"a", "b", "${literal}"}
    with engine.estate() as estate:
        assert estate.store.origin("granted", "c", "BROWSE", "a").line == 3


def test_overrides_and_opentofu(holders):
    files = {
        "main.tf": grant(),
        "a_override.tf": 'resource "databricks_grant" "g" { principal = "bo" }',
        "more.tf": grant("h", principal='"old"'),
        "more.tofu": grant("h", principal='"new"'),
    }
    assert holders(files) == ({("c", "bo"), ("c", "new")}, [])


# Variables

WHO = 'variable "who" { default = "default" }\n' + grant(principal="var.who")


@pytest.mark.parametrize(
    ("files", "given", "wanted"),
    [
        ({}, {}, "default"),
        ({"terraform.tfvars": 'who = "file"'}, {}, "file"),
        ({"terraform.tfvars": 'who = "file"', "a.auto.tfvars.json": {"who": "${a}"}}, {}, "${a}"),
        ({"a.auto.tfvars": 'who = "a"', "b.auto.tfvars": 'who = "b"'}, {}, "b"),
        ({"terraform.tfvars": 'who = "file"'}, {"who": "given"}, "given"),
        ({"example.tfvars": 'who = "specimen"'}, {}, "default"),
        ({"terraform.tfvars": 'who = "<your group>"'}, {}, "<var.who>"),
        ({"a.tfvars": 'who = "a"', "b.tfvars": 'who = "b"'}, {"terraform.var_file": "b.tfvars"}, "b"),
    ],
)  # fmt: skip
def test_where_a_value_comes_from(holders, files, given, wanted):
    assert holders({"main.tf": WHO, **files}, variables=given) == ({("c", wanted)}, [])


def test_each_file_of_values_is_a_deployment(holders):
    files = {
        "infra/main.tf": 'variable "env" {}\nvariable "who" {}\n'
        + grant("g", "var.env", "var.who"),
        "infra/common.tfvars": 'who = "staff"',
        "infra/envs/dev.tfvars": 'env = "dev"',
        "values/prod.tfvars": 'env = "prod"',
    }
    assert holders(files) == ({("dev", "staff"), ("prod", "staff")}, [])
    (message,) = holders({}, variables={"terraform.var_file": "qa.tfvars"})[1]
    assert "no root module has that file" in message


def test_a_typed_list_never_equals_one_in_brackets(holders):
    text = 'variable "x" {\n type = list(string)\n default = []\n}\n'
    assert holders({"main.tf": text + grant(extra="count = var.x == [] ? 0 : 1")})[0] == {("c", "ana")}  # fmt: skip


def test_the_elements_of_a_tuple_get_their_optional_attributes(holders):
    text = 'variable "x" {\n type = tuple([object({ who = optional(string, "bo") })])\n default = [{}]\n}\n'  # fmt: skip
    assert holders({"main.tf": text + grant(principal="var.x[0].who")}) == ({("c", "bo")}, [])


def test_a_collection_is_given_as_an_expression(holders):
    text = 'variable "who" { type = set(string) }\n' + grant(principal="each.key", extra="for_each = var.who")  # fmt: skip
    assert holders({"main.tf": text}, variables={"who": '["a", "b"]'})[0] == {
        ("c", "a"),
        ("c", "b"),
    }
    assert "must be a constant" in holders({}, variables={"who": "[a]"})[1][0]


@pytest.mark.parametrize("text", ["SELECT 1 WHERE a < 3 AND b > 2", "SELECT a::array<string>"])
def test_brackets_in_a_value_are_not_always_a_placeholder(holders, text):
    view = 'resource "databricks_sql_table" "v" {\n catalog_name = "c"\n schema_name = "s"\n'
    view += ' name = "v"\n table_type = "VIEW"\n view_definition = var.x\n}\nvariable "x" {}'
    assert holders({"main.tf": view, "terraform.tfvars": f'x = "{text}"'}) == (set(), [])


SECRET = 'variable "key" {\n sensitive = true\n default = "hunter2"\n}\n'


@pytest.mark.parametrize(
    "name", ['"x-${var.key}"', "upper(var.key)", 'sensitive("hunter3")', "var.x[var.key]"]
)
def test_a_sensitive_value_is_never_shown(holders, name):
    found, (message,) = holders({"main.tf": f'{SECRET}variable "x" {{}}\n{grant(principal=name)}'})
    assert (found, "hunter" in message.lower(), "sensitive" in message) == (set(), False, True)


def test_a_sensitive_value_can_be_disclosed(holders):
    disclosed = SECRET + grant(principal="nonsensitive(var.key)")
    assert holders({"main.tf": disclosed}) == ({("c", "hunter2")}, [])


# What is unknown


@pytest.mark.parametrize(
    ("text", "wanted"),
    [
        (grant(catalog='"sales_${var.x}"'), {("sales_<var.x>", "ana")}),
        (grant(principal="each.key", extra="for_each = toset(var.x)"), {("c", "<var.x[*]>")}),
        (grant(principal="each.value.who", extra="for_each = var.x"), {("c", "<var.x[*].who>")}),
        (grant(principal="var.x[count.index]", extra="count = length(var.x)"), {("c", "<var.x[*]>")}),
        (grant(principal="each.key", extra='for_each = toset(concat(var.x, ["a@co"]))'), {("c", "<var.x[*]>"), ("c", "a@co")}),
        ('resource "databricks_service_principal" "etl" {}\n' + grant(principal="databricks_service_principal.etl.application_id"), {("c", "<databricks_service_principal.etl>")}),
        ('data "databricks_current_user" "me" {}\n' + grant(principal="data.databricks_current_user.me.user_name"), {("c", "<data.databricks_current_user.me>")}),
        ('data "databricks_group" "g" { display_name = "eng" }\n' + grant(principal="data.databricks_group.g.display_name"), {("c", "eng")}),
        ('data "databricks_schema" "s" { name = "c.raw" }\n' + grant(catalog="data.databricks_schema.s.schema_info[0].catalog_name"), {("c", "ana")}),
        ('resource "aws_s3_bucket" "b" { bucket = "raw" }\n' + grant(catalog="aws_s3_bucket.b.id"), {("raw", "ana")}),
        (grant(catalog="terraform.workspace"), {("<terraform.workspace>", "ana")}),
    ],
)  # fmt: skip
def test_what_is_unknown_keeps_a_name(holders, text, wanted):
    assert holders({"main.tf": f'variable "x" {{}}\n{text}'})[0] == wanted


def test_any_unknown_name_can_be_given(holders):
    text = 'resource "databricks_service_principal" "etl" {}\n'
    text += grant("g", "terraform.workspace", "databricks_service_principal.etl.application_id")
    given = {"terraform.workspace": "prod", "databricks_service_principal.etl": "etl-id"}
    assert holders({"main.tf": text}, variables=given) == ({("prod", "etl-id")}, [])


DYNAMIC = """resource "databricks_grants" "g" {
  catalog = "c"
  dynamic "grant" {
    for_each = %s
    content {
      principal  = "ana"
      privileges = ["BROWSE"]
    }
  }
}"""


@pytest.mark.parametrize(
    "text",
    [
        grant(extra="count = var.x ? 1 : 0"),
        grant(extra="count = var.x"),
        grant(extra='for_each = var.x == "prod" ? {a = 1} : {}'),
        grant(extra="for_each = {for k in [1] : k => k if var.x}"),
        DYNAMIC % "var.x ? [1] : []",
        'module "m" {\n source = "./m"\n count = var.x ? 0 : 1\n}',
    ],
)
def test_a_grant_that_may_not_be_there_is_shown_and_is_a_problem(holders, text):
    inner = {"m/main.tf": grant()} if "module" in text else {}
    found, (message,) = holders({"main.tf": f'variable "x" {{}}\n{text}', **inner})
    assert found == {("c", "ana")}
    assert "a condition depends on <var.x" in message


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (grant(privileges="var.x"), "privileges depends on <var.x>, which has no value"),
        (grant(principal="var.missing"), "var.missing is not declared"),
        (grant(principal="local.a") + "locals {\n a = local.b\n b = local.a\n}", "depends on itself"),
        (grant(principal='file("none.txt")'), "is not there"),
        (grant(extra='for_each = ["a"]'), "takes a map or a set"),
        (grant(extra="count = 99999999999"), "steps to evaluate"),
        ('resource "databricks_grants" "g" {\n catalog = "c"\n grant = 1\n grant {}\n}', "a list is wanted"),
        (grant() + grant(), "declared twice"),
        (grant(principal="(" * 3000 + "1" + "+1)" * 3000), "too deeply"),
        (grant() + 'module "m" { source = "./" }', "may nest"),
        (grant() + 'module "m" { source = "./none" }', "there is no module"),
        (grant() + 'module "m" { source = "acme/lake/azurerm" }', "is not downloaded"),
        ('resource "databricks_new_grants" "g" {}', "may bear on access, and is not read"),
        ('resource "null_resource" "n" {\n provisioner "local-exec" {\n command = "databricks grants update catalog c"\n}\n}', "runs a command"),
        ('resource "databricks_user_role" "r" {\n user_id = var.x\n role = var.x\n}', "depends on <var.x>"),
        ('resource "databricks_catalog" "c" {', "not valid Terraform"),
    ],
    ids=lambda each: each[:30],
)  # fmt: skip
def test_what_cannot_be_read_is_a_problem(holders, text, message):
    _, messages = holders({"main.tf": f'variable "x" {{}}\n{text}'})
    assert any(message in each for each in messages), messages


@pytest.mark.parametrize(
    "text",
    [
        'module "a" { source = "./" }\nmodule "b" { source = "./" }',
        grant("h", principal="length([for n in range(100) : contains(local.long, -1)])"),
        grant("h", principal="length([for n in range(100) : [local.long] == [1]])"),
    ],
)
def test_modules_and_large_values_count_as_work(holders, monkeypatch, text):
    monkeypatch.setattr("policycore.limits.TERRAFORM_STEPS", 3000)
    (message,) = holders({"main.tf": f"{grant()}locals {{ long = range(1000) }}\n{text}"})[1]
    assert "steps to evaluate" in message


def test_what_cannot_bear_on_access_is_no_problem(holders):
    files = {
        "main.tf": grant(extra="comment = var.missing")
        + 'module "vpc" { source = "terraform-aws-modules/vpc/aws" }\n'
        + 'resource "databricks_job" "j" { count = var.missing }\n'
        + 'resource "aws_s3_bucket" "b" { for_each = var.missing }',
        "network/main.tf": 'module "m" { source = "acme/net/aws" }\nresource "x" {{{',
    }
    assert holders(files) == ({("c", "ana")}, [])


@pytest.mark.parametrize(
    "text",
    [
        grant(principal='file("../secret.txt")'),
        grant(principal='try(file("link.txt"), "a")'),
        grant(principal='file(".git/config")'),
        grant(principal='one(fileset(".", "../*.txt"))'),
        grant(principal='templatefile("${abspath(path.root)}/../secret.txt", {})'),
        'provider "databricks" {}\nmodule "m" { source = "../outside" }',
    ],
)
def test_no_file_outside_the_repository_is_read(folder, facts, text):
    for name in ("secret.txt", "repo/.git/config"):
        folder.write(name, "hunter2")
    folder.write("outside/main.tf", grant())
    folder.write("repo/main.tf", text)
    os.symlink("../secret.txt", "repo/link.txt")
    engine = policycore.load("repo", keep_going=True)
    assert not facts(engine)
    assert "leads out of the repository" in engine.problems[0].message


def test_a_local_file_is_read_if_it_is_there(holders):
    text = 'data "local_file" "f" { filename = "who.txt" }\n'
    text += grant(principal="data.local_file.f.content")
    ((_, name),), _ = holders({"main.tf": text})
    assert name.startswith("<data.local_file.f")
    assert holders({"who.txt": "bo"}) == ({("c", "bo")}, [])


def test_a_set_of_files(holders):
    loop = 'for_each = fileset(path.module, "teams/**/*.{yml,yaml}")'
    files = {"main.tf": grant(principal="yamldecode(file(each.key)).name", extra=loop)}
    files |= {"teams/a.yml": "name: a", "teams/eu/b.yaml": "name: b", "teams/c.json": "{}"}
    assert holders(files) == ({("c", "a"), ("c", "b")}, [])


@pytest.mark.parametrize(
    ("version", "is_read"), [("1.2.3", True), ("~> 1.2", True), (">= 1, < 2", True), ("1.3.0", False), ("~> 1.1.0", False)]
)  # fmt: skip
def test_a_downloaded_module_is_read_if_it_is_the_one_asked_for(holders, version, is_read):
    entry = {"Key": "m", "Source": "registry.terraform.io/acme/uc/databricks", "Version": "1.2.3"}
    files = {
        "main.tf": f'module "m" {{\n source = "acme/uc/databricks"\n version = "{version}"\n}}',
        ".terraform/modules/modules.json": {"Modules": [entry | {"Dir": ".terraform/modules/m"}]},
        ".terraform/modules/m/main.tf": grant(),
    }
    found, messages = holders(files)
    assert (bool(found), len(messages)) == (is_read, not is_read)


def test_a_file_that_is_not_text_is_not_passed_over(holders):
    assert holders({"a/main.tf": grant(), "b/main.tf": bytes(range(256))})[1]


def test_a_missing_extra_is_named(folder, monkeypatch):
    monkeypatch.setattr("policycore.sources.terraform.source.roots.find_spec", lambda name: None)
    (problem,) = folder.problems({"main.tf": grant()})
    assert "[terraform]" in problem.advice


# States and plans beside the files


@pytest.mark.parametrize("name", ["terraform.tfstate", "../states/prod.json", "../a.tfstate"])
def test_a_state_hides_no_change_in_the_files(folder, command, name):
    old = ("grants", "g", {"catalog": "main", "grant": [{"principal": "eng", "privileges": ["BROWSE"]}]}, {})  # fmt: skip
    for side, who in (("before", '"eng"'), ("after", '"account users"')):
        folder.write(f"{side}/infra/main.tf", all_grants(who))
        folder.write(f"{side}/infra/{name}", state(old))
    status, out, _ = command("diff", "before", "after", "--fail-on", "gain")
    assert status == 1
    assert "account users" in out


def test_the_state_of_another_root_wipes_no_grant(holders):
    other = ("grants", "other", {"catalog": "main", "grant": []}, {})
    assert holders({"a/main.tf": all_grants('"eng"'), "z.tfstate": state(other)})[0] == {("main", "eng")}  # fmt: skip


def test_a_state_fills_in_what_the_files_cannot_say(holders):
    text = 'resource "databricks_service_principal" "etl" {}\nmodule "m" { source = "a/b/c" }\n'
    text += grant(principal="databricks_service_principal.etl.application_id")
    remote = {"catalog": "d", "principal": "bo", "privileges": ["BROWSE"]}
    recorded = state(
        ("service_principal", "etl", {"id": "7", "application_id": "etl-id"}, {}),
        ("grant", "g", remote, {"module": "module.m"}),
        ("grant", "removed", remote | {"catalog": "gone"}, {}),
    )
    found, (message,) = holders({"main.tf": text, "terraform.tfstate": recorded})
    assert found == {("c", "etl-id"), ("d", "bo")}
    assert "is not downloaded" in message


def test_a_plan_gives_the_variables_that_nothing_else_does(holders):
    plan = {"format_version": "1.2", "planned_values": {}, "variables": {"who": {"value": "old"}, "on": {"value": "c"}}}  # fmt: skip
    text = 'variable "on" {}\nvariable "who" { default = "new" }\n' + grant(
        "g", "var.on", "var.who"
    )
    assert holders({"main.tf": text, "plan.json": plan}) == ({("c", "new")}, [])


# Several roots


def test_roots_that_agree_share_what_they_name(holders):
    files = {"a/main.tf": all_grants('"eng"'), "b/main.tf": all_grants('"eng"')}
    assert holders(files | {"c/main.tf": grant(catalog='"main"')}) == (
        {("main", "eng"), ("main", "ana")},
        [],
    )


@pytest.mark.parametrize("first", [all_grants('"eng"'), grant(catalog='"main"', principal='"eng"')])
def test_roots_that_conflict_stay_apart(holders, first):
    schema = 'resource "databricks_grant" "s" {\n schema = "main.s"\n principal = "bo"\n privileges = ["SELECT"]\n}'  # fmt: skip
    found, messages = holders({"envs/dev/main.tf": first, "envs/prod/main.tf": all_grants('"ops"') + schema})  # fmt: skip
    assert found == {("main", "eng"), ("main<in.envs:prod>", "ops"), ("main<in.envs:prod>.s", "bo")}
    assert messages == ["two projects set up the catalog main differently"]


def test_each_root_has_its_own_new_principals(holders):
    def root(catalog):
        text = 'resource "databricks_service_principal" "etl" {}\n'
        return text + grant("g", f'"{catalog}"', "databricks_service_principal.etl.application_id")

    found, messages = holders({"dev/main.tf": root("dev"), "prod/main.tf": root("prod")})
    assert (len({who for _, who in found}), messages) == (2, [])
