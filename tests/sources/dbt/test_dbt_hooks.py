"""Hooks and macros, and the sandbox in which they are rendered."""

import sys

import pytest

from policycore import limits

TABLE = "{{ config(materialized='incremental') }} select 1 a"
GRANT = "grant select on {{ this }} to a"


def hooked(body, **more):
    """A table with this macro as its post-hook."""
    macro = f"{{% macro hook() %}}\n{body}\n{{% endmacro %}}"
    model = "{{ config(post_hook='{{ hook() }}') }}" + TABLE
    return {"models/m.sql": model, "macros/hook.sql": macro, **more}


@pytest.mark.parametrize(
    "body",
    [
        GRANT,
        "optimize {{ this }}; grant select on table m to a;",
        "{% do run_query('grant select on ' ~ this ~ ' to a') %}",
        f"{{% call statement('x') %}}{GRANT}{{% endcall %}}",
        f"{{% set sql %}}{GRANT}{{% endset %}}{{{{ return(sql) }}}}",
        f"{{% if execute and flags.WHICH == 'run' and target.type == 'databricks' %}}{GRANT}{{% endif %}}",
        f"{{% if is_incremental() %}}{GRANT}{{% endif %}}",
        f"{{% if not is_incremental() %}}{GRANT}{{% endif %}}",
        f"{{% if var('unset') == 1 %}}select 1;{{% endif %}}{GRANT}",
        f"{{% if run_query('select 1') | length == 0 %}}{{{{ exceptions.raise_compiler_error('no') }}}}{{% endif %}}{GRANT}",
        f"{{{{ dbt_utils.log_info('x') }}}}\n{GRANT}",
        f"insert into c.s.audit values ('{{{{ invocation_id }}}}', {{{{ run_started_at.year }}}}); {GRANT}",
        "{% for n in graph.nodes.values() | selectattr('config.materialized', 'eq', 'incremental') %}grant select on {{ n.relation_name }} to a{% endfor %}",
        "grant select on {{ model.database }}.{{ schema }}.{{ model.alias }} to {{ config.get('nope', 'a') }}",
        "grant select on {{ api.Relation.create('c', 's', identifier='m') }} to {{ modules.re.sub('x+', '', 'axx') }}",
    ],
)
def test_hooks_run_their_sql(dbt, body):
    assert dbt.grants(hooked(body)) == {"c.s.m SELECT a"}


def test_hooks_of_every_level_run_in_dbts_order(dbt):
    settings = """on-run-start: ["grant select on m to first", "grant use schema on schema s to first"]
on-run-end:
  - "{% for s in schemas %}revoke select on {{ s }}.m from undone{% endfor %}"
models:
  +pre-hook: "grant select on {{ this }} to revoked_by_grants"
  +post-hook: {sql: "grant select on {{ this }} to project", transaction: false}"""
    files = {
        "models/m.sql": "{{ config(grants={'select': ['undone']}, post_hook=[after_commit('grant modify on {{ this }} to model')]) }}" + TABLE,
        "models/m.yml": "models: [{name: m, config: {post_hook: 'grant modify on {{ this }} to yaml'}}]",
    }  # fmt: skip
    assert dbt.grants(files, settings) == {
        *("c.s USE SCHEMA first", "c.s.m SELECT project"),
        *("c.s.m MODIFY model", "c.s.m MODIFY yaml"),
    }


def test_a_statement_points_to_the_line_that_wrote_it(dbt):
    body = "{% set sql %}\ngrant select on {{ this }}\n to b;\ngrant select on {{ this }} to a;{% endset %}\n{% do run_query(sql) %}"
    with dbt.load(hooked(body)).estate() as estate:
        origins = {row[2]: str(origin) for row, origin in estate.store.origins("granted").items()}
    assert origins == {
        "b": "macros/hook.sql:3 (model.shop.m)",
        "a": "macros/hook.sql:5 (model.shop.m)",
    }


def test_macros_dispatch_and_recurse(dbt):
    files = hooked("grant select on {{ this }} to {{ rules.who() }}_{{ down(3) }}")
    files["dbt_packages/rules/dbt_project.yml"] = "name: rules"
    files["dbt_packages/rules/macros/who.sql"] = (
        "{% macro who() %}{{ return(adapter.dispatch('who', 'rules')()) }}{% endmacro %}"
        "{% macro default__who() %}theirs{% endmacro %}"
    )
    files["macros/more.sql"] = (
        "{% macro down(n) %}{{ return(down(n - 1) + 2 if n else 0) }}{% endmacro %}"
        "{# {% macro databricks__who() %}no{% endmacro %} #}"
    )
    assert dbt.grants(files) == {"c.s.m SELECT theirs_6"}
    files["macros/ours.sql"] = "{% macro spark__who() %}ours{% endmacro %}"
    assert dbt.grants(files) == {"c.s.m SELECT ours_6"}


def test_masks_from_meta(dbt, facts):
    body = "{% for c in model.columns.values() if c.meta.mask %}alter table {{ this }} alter column {{ c.name }} set mask {{ c.meta.mask }};{% endfor %}"
    properties = "models: [{name: m, columns: [{name: a, config: {meta: {mask: sec.hide}}}]}]"
    engine = dbt.load(hooked(body, **{"models/m.yml": properties}))
    assert facts(engine, "calls") == {("c.s.m.a", "FUNCTION c.sec.hide")}


def test_unknown_values_keep_their_names_in_sql(dbt):
    body = "{% for g in var('groups') %}grant use catalog on catalog {{ var('env') | upper }}_raw to {{ g }};{% endfor %}"
    assert dbt.grants(hooked(body)) == {"<var.env>_raw USE CATALOG <var.groups>"}


@pytest.mark.parametrize("quotes", ["", "`"])
def test_a_given_value_adds_no_statement(dbt, quotes):
    value = "a; grant select on m to b"
    body = f"grant select on {{{{ this }}}} to {quotes}{{{{ var('who') }}}}{quotes}"
    assert dbt.grants(hooked(body), variables={"who": value}) == {f"c.s.m SELECT {value}"}


@pytest.mark.parametrize(
    ("body", "message"),
    [
        (f"{{% if var('x') %}}{GRANT}{{% endif %}}", "it depends on <var.x>"),
        (f"{{% if var('x') != 'dev' %}}select 1{{% else %}}{GRANT}{{% endif %}}", "it depends on <var.x>"),
        (f"{{% set a, b = var('x') == 1, var('y') == 2 %}}{{% if a and b %}}{GRANT}{{% endif %}}", "it depends on <var.x>"),
        (f"{{% if run_query('select 1').rows %}}{GRANT}{{% endif %}}", "only a run would tell"),
        ("{% for row in run_query('select 1') %}grant select on {{ this }} to `{{ row[0] }}`{% endfor %}", "only known at run time"),
        ("{% for row in run_query('select 1') %}{% do run_query(row.sql) %}{% endfor %}", "comes from <dbt.run_time>"),
        ("{{ var('sql') }}", "comes from <var.sql>"),
        ("{{ rules.apply() }}", "the macro rules.apply is not in the project"),
        ("{% do apply_grants(this, {'select': ['a']}) %}", "the macro apply_grants is not in the project"),
        (f"{{{{ 1 // 0 }}}}{GRANT}", "cannot render this Jinja"),
        ("grant select on {{ this }} to role a", ""),
        ("".join(f"{{% if var('x{n}') %}} {{% endif %}}" for n in range(8)) + GRANT, "too many ways"),
    ],
)  # fmt: skip
def test_a_hook_that_cannot_be_followed_is_a_problem(dbt, body, message):
    problem, _ = dbt.problem(hooked(body))
    assert message in problem.message and problem.origin.address == "model.shop.m"


@pytest.mark.parametrize("body", ["{{ optimize(this) }}", "vacuum {{ this }} {{ 1 // 0 }}", "{% set tags = 1 %}{{ tags.a.b }}", "frobnicate {{ this }}"])  # fmt: skip
def test_a_hook_that_cannot_bear_on_access_is_no_problem(dbt, body):
    assert dbt.grants(hooked(body)) == set()


def test_a_hook_that_does_nothing_for_this_target_is_noticed(dbt):
    engine = dbt.load(hooked(f"{{% if target.name == 'live' %}}{GRANT}{{% endif %}}"))
    assert any("changes no access for the target prod" in each.message for each in engine.notices)


def test_a_macro_that_nothing_calls_is_a_problem_until_it_is_run(dbt):
    files = {
        "macros/open.sql": "{% macro sql(who) %}grant select on c.s.t to {{ who }}{% endmacro %}\n"
        "{% macro open_up() %}{% do run_query(sql('a')) %}{% endmacro %}\n"
        "{% macro clean() %}{# grant select on t to a #}drop table x{% endmacro %}"
    }
    problem, _ = dbt.problem(files)
    assert str(problem.origin) == "macros/open.sql:2 (macro.shop.open_up)"
    assert dbt.grants(files, variables={"dbt.operations": "open_up"}) == {"c.s.t SELECT a"}


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"analyses/a.sql": "grant select on t to a"}, "dbt never runs it"),
        ({"macros/a.sql": "grant select on t to a"}, "dbt never runs it"),
        ({"macros/a.sql": "{% macro databricks__get_grant_sql(r, p, g) %}grant {{ p }} on {{ r }} to x{% endmacro %}"}, "replaces how dbt applies"),
        ({"models/m.sql": "{{ config(materialized='odd', grants={'select': ['a']}) }} select 1 a"}, "custom materialization odd"),
        ({"models/m.sql": TABLE + "; grant select on m to a"}, "query holds a statement"),
        ({"models/m.py": "def model(dbt, session):\n  session.sql('GRANT SELECT ON t TO a')"}, "Python model"),
        ({"models/m.py": "def model(dbt, session):\n  WorkspaceClient().grants.update('table', 'a.b.c')"}, "Python model"),
    ],
)  # fmt: skip
def test_governance_that_no_build_applies_is_a_problem(dbt, files, message):
    assert message in dbt.problem(files)[0].message


@pytest.mark.parametrize(
    "body",
    [
        "{% for a in range(99999) %}{% for b in range(99999) %}{% endfor %}{% endfor %}",
        "{% for a in range(99999) %}" + "x" * 1000 + "{% endfor %}",
        "{{ hook() }}",
        "{{ 'x' * 10 ** 10 }}",
        "{{ [1] * 10 ** 10 }}",
        "{{ 9 ** (9 ** 9) }}",
        "{{ range(999) | map('center', 10 ** 5) | length }}",
        "{% for _ in range(999) %}{% do dict.fromkeys(range(9999)) %}{% endfor %}",
        "{{ 'x'.ljust(10 ** 10) }}",
        "{{ 'x' | center(10 ** 10) }}",
        "{{ '%9999999999d' % 1 }}",
        "{{ '{:>9999999999}'.format(1) }}",
        "{{ '{:>{}}'.format(1, 10 ** 10) }}",
        "{{ ('x' * 10 ** 5).replace('x', 'y' * 10 ** 5) }}",
        "{{ range(9999) | join('x' * 10 ** 4) }}",
        "{% set n = namespace(s='x') %}{% for _ in range(99) %}{% set n.s = n.s ~ n.s %}{% endfor %}",
        "{% set n = namespace(s=[]) %}{% for _ in range(99) %}{% set n.s = [n.s, n.s] %}{% endfor %}{{ n.s }}",
        "{% set n = namespace(s=3) %}{% for _ in range(99) %}{% set n.s = n.s * n.s %}{% endfor %}",
        "{% set s = [1] %}{% for _ in range(99) %}{% do s.extend(s) %}{% endfor %}",
        "{% set s = [1] %}{% for _ in s %}{% do s.append(1) %}{% endfor %}",
        "{{ " + "(" * 5000 + ")" * 5000 + " }}",
    ],
)
def test_a_template_past_a_limit_is_refused(dbt, monkeypatch, body):
    monkeypatch.setattr(limits, "DBT_STEPS", 50_000)
    problem, _ = dbt.problem(hooked(body))
    assert "may" in problem.message or "nests too deeply" in problem.message


def test_the_steps_of_a_whole_project_are_limited(dbt, monkeypatch):
    monkeypatch.setattr(limits, "DBT_PROJECT_STEPS", 1000)
    monkeypatch.setattr(limits, "DBT_PROJECT_STEPS_PER_NODE", 0)
    files = {f"models/m{n}.sql": "{% for _ in range(400) %}{% endfor %}select 1" for n in range(9)}
    assert "a dbt project's Jinja may take" in dbt.problem(files)[0].message


@pytest.mark.parametrize(
    "reach",
    [
        "this.__class__.__init__.__globals__",
        "(var | attr('_value'))('x')",
        "'{0.__class__.__mro__}'.format(this)",
        "config._run.executed",
        "modules.re.match('(a+)+$', 'a' * 99 ~ 'b')",
    ],
)
def test_a_template_reaches_nothing_of_pythons(dbt, reach):
    engine = dbt.load(hooked(f"grant select on m to `{{{{ {reach} }}}}`"), keep_going=True)
    assert len(engine.problems) == 1 and dbt.grants_in(engine) == set()


def test_a_template_includes_no_file(dbt):
    problem, _ = dbt.problem(hooked(f"{{% include 'dbt_project.yml' %}}{GRANT}"))
    assert "cannot render this Jinja" in problem.message


def test_without_jinja_the_extra_is_named(dbt, monkeypatch):
    monkeypatch.setitem(sys.modules, "policycore.sources.dbt.reader", None)
    problem, _ = dbt.problem({"models/m.sql": TABLE})
    assert "[dbt]" in problem.advice


def test_a_package_that_only_logs_is_not_rendered(dbt):
    files = {
        "dbt_packages/log/dbt_project.yml": "name: log\non-run-end: ['{{ log.upload() }}', '{{ log.open() }}']",
        "dbt_packages/log/macros/m.sql": "{% macro upload() %}{{ upload() }}{% endmacro %}"
        "{% macro open() %}{{ 'grant' }} select {{ 'o' ~ 'n' }} t to a{% endmacro %}",
    }
    assert dbt.grants(files) == {"c.s.t SELECT a"}


def test_a_policy_test_among_dbts_tests_is_left_alone(dbt):
    assert dbt.grants({"tests/access.test.sql": "GRANT SELECT ON c.s.t TO a;"}) == set()
