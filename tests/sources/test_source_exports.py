"""information_schema, SHOW GRANTS, REST replies, SCIM and memberships."""

import pytest

import policycore

HEADER = "grantee,table_catalog,table_schema,table_name,privilege_type,inherited_from"
CLEAN = f"{HEADER}\nteam,a,b,c,SELECT,NONE\nteam,a,b,c,APPLY_TAG,NONE\n"
GRANTS = {("a.b.c", "SELECT", "team"), ("a.b.c", "APPLY TAG", "team")}
ROWS = [dict(zip(HEADER.split(","), row.split(","), strict=True)) for row in CLEAN.split()[1:]]


@pytest.mark.parametrize(
    "content",
    [
        CLEAN.replace(",", ";"),
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", " , "),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace("\n", ",,\n\n,,,,,\n"),
        CLEAN.lower().replace(HEADER, HEADER.title().replace("_", " ")),
        f'"Grants, as of May"\n\n{CLEAN}',
        CLEAN + CLEAN,
        ROWS,
        "\n".join(str(row).replace("'", '"') for row in ROWS),
    ],
    ids=range(10),
)
def test_a_table_as_people_save_it_gives_the_same_grants(folder, facts, content):
    assert facts(folder.load({"export": content})) == GRANTS


@pytest.mark.parametrize(
    ("content", "line", "cause"),
    [
        (f"{CLEAN}team,a,b\n", 4, "3 cell"),
        (f"{CLEAN},a,b,c,SELECT,NONE\n", 4, "missing"),
        (f'{CLEAN}"team,a,b,c,SELECT,NONE\n', 4, "cannot read this row"),
        (f"{CLEAN}team,a,b,c,SELECT,elsewhere\n", 4, "no ancestor"),
        ("grantee,catalog_name,table_name,privilege_type\nx,a,c,SELECT\n", 1, "full name"),
        ("principal,actiontype,objecttype,objectkey\nx,SELECT,TABLE,b.c\n", 2, "full name"),
        ("catalog_name,catalog_owner\na,x\nA,y\n", 3, "contradicts e.csv:2"),
        ("group,member\nhr,\n", 2, "member is missing"),
    ],
)
def test_a_bad_row_is_named(folder, content, line, cause):
    (problem,) = folder.problems({"e.csv": content}, catalog="a")
    assert problem.line == line
    assert cause in problem.message


def test_an_inherited_row_is_a_grant_on_the_ancestor(folder, facts):
    engine = folder.load({"e.csv": f"{HEADER}\nx,a,b,c,SELECT,SCHEMA\nx,a,b,c,MODIFY,CATALOG\n"})
    assert facts(engine) == {("a.b", "SELECT", "x"), ("a", "MODIFY", "x")}


def test_a_newer_privilege_is_kept_with_one_notice_and_gives_nothing(folder, facts, command):
    engine = folder.load({"e.csv": f"{HEADER}\nx,a,b,c,TIME_TRAVEL,NONE\ny,a,b,c,TIME_TRAVEL,NONE"})
    assert facts(engine) == set()
    assert facts(engine, "unknown_grant") == {("a.b.c", "TIME TRAVEL", each) for each in "xy"}
    assert [each.origin.line for each in engine.notices] == [2]
    assert "e.csv:2: note: TIME TRAVEL" in command("import", "e.csv")[2]


def test_masks_and_filters_are_read_with_their_arguments(folder):
    table = "table_catalog,table_schema,table_name"
    engine = folder.load(
        {
            "g.sql": "GRANT ALL PRIVILEGES ON CATALOG a TO x",
            "m.csv": f"{table},column_name,mask_name,using_columns\na,b,c,ssn,a.b.hide,null\n",
            "f.csv": f"{table},filter_name,target_columns\na,b,c,a.b.own,\"region, 'x,y', 3\"\n",
        }
    )
    decision = engine.check("x", "SELECT", "a.b.c")
    assert decision.masks["ssn"].function == "a.b.hide"
    assert tuple(decision.row_filter.arguments) == ("region", "'x,y'", "3")


def test_a_routine_without_its_parameters_is_a_problem(folder):
    routines = "routine_catalog,routine_schema,routine_name,routine_definition\na,b,f,v\n"
    assert "parameters" in folder.problems({"r.csv": routines})[0].message


@pytest.mark.parametrize(
    ("name", "reply", "cause"),
    [
        ("reply.json", {"privilege_assignments": []}, "which securable"),
        ("catalog.a.json", {"privilege_assignments": [], "next_page_token": "t"}, "incomplete"),
        ("catalog.a.json", {"privilege_assignments": "x"}, "must be a list"),
        (
            "u.json",
            {"totalResults": 3, "Resources": [{"id": "1", "userName": "a@b"}]},
            "1 of its 3",
        ),
        ("g.json", {"id": "1", "displayName": "g", "members": [{"value": "7"}]}, "the ID 7"),
    ],
)
def test_a_reply_that_is_not_whole_is_a_problem(folder, name, reply, cause):
    assert cause in folder.problems({name: reply})[0].message


def test_scim_members_are_found_by_id_and_local_groups_give_nothing(folder, facts):
    members = [{"value": "1", "display": "Ana Lopez"}, {"value": "2", "display": "loader"}]
    local = {"resourceType": "WorkspaceGroup"}
    folder.write(
        "groups.json",
        [
            {"id": "8", "displayName": "hr", "members": members},
            {"id": "9", "displayName": "lab", "members": members, "meta": local},
        ],
    )
    folder.write(
        "people.json",
        [
            {"id": "1", "userName": "Ana@acme.com", "roles": [{"value": "account_admin"}]},
            {"id": "2", "applicationId": "app-1", "displayName": "loader"},
        ],
    )
    engine = policycore.load(".")
    assert facts(engine, "member") == {("ana@acme.com", "hr"), ("app-1", "hr")}
    assert facts(engine, "account_admin") == {("ana@acme.com",)}


@pytest.mark.parametrize(
    "content",
    ["hr,ana@acme.com\n", "Staff\nMember Name;Group Name\nana@acme.com;hr\n;\n"],
)
def test_memberships(folder, facts, content):
    assert facts(folder.load({"people.csv": content}), "member") == {("ana@acme.com", "hr")}


def test_views_without_their_definitions_are_noticed(folder):
    tables = "table_catalog,table_schema,table_name,table_type\na,b,v,VIEW\na,b,w,VIEW\n"
    (notice,) = folder.load({"tables.csv": tables}).notices
    assert str(notice).startswith("tables.csv:2: note: 2 view(s) have no definition")
