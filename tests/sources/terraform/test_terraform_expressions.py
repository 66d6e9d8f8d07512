import json
import re
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from policycore import unknowns
from policycore.errors import Refusal
from policycore.sources.terraform.hcl.expressions import HclEvaluator, StepBudget
from policycore.sources.terraform.hcl.parsing import parse_expression, parse_file
from policycore.sources.terraform.hcl.values import Fault, Unresolved, unknown_in

LINES = Path(__file__).with_name("expressions.txt").read_text(encoding="utf-8").splitlines()[1:]


def value(text, **known):
    """Any name that is not given is an unknown variable."""

    def look_up(name):
        return known[name] if name in known else Unresolved(f"<var.{name}>")

    evaluator = HclEvaluator(look_up, {}, {}, StepBudget())
    return evaluator.value(parse_expression(text), {})


@pytest.mark.parametrize(("text", "wanted"), [line.split("  ==>  ") for line in LINES])
def test_a_known_value_is_terraforms(text, wanted):
    if wanted == "FAILS":
        with pytest.raises(Fault):
            value(text)
    else:
        assert json.dumps(value(text), sort_keys=True) == json.dumps(json.loads(wanted))


@pytest.mark.parametrize(
    ("text", "wanted"),
    [
        ("[1, /* two */ 2, # three\n 3,\n]", [1, 2, 3]),
        ("(1\n - 2)", -1),
        ('"${\n upper("a")\n}"', "A"),
        ('"# no // comment /* here */"', "# no // comment /* here */"),
        ("{for k in [1] :\n k\n => k\n if true\n}", {"1": 1}),
        ("{\n a = k\n (k) = 2\n if = 3\n}", {"a": "b", "b": 2, "if": 3}),
        ('<<-EOT\n    a "${k}" \\n\n      $${b} ${"}"}\n    EOT', 'a "b" \\n\n  ${b} }\n'),
        ("<<EOT\n%{ for n in [1, 2] ~}\n${n}\n%{ endfor ~}\nEOT", "1\n2\n"),
        ("<<EOT\na:\n%{ if true ~}\n  b: 1\n  %{~ endif ~}\nc: 2\nEOT", "a:\n  b: 1\nc: 2\n"),
        ("<<-EOT\n  a:\n  %{ if true ~}\n  b: 1\n  %{ endif }\n  EOT", "a:\n  b: 1\n\n"),
        ("<<-EOT\n  a\n  %{~ if true }b%{ endif }\n  EOT", "  a\nb\n"),
    ],
)
def test_comments_line_breaks_and_heredocs(text, wanted):
    assert value(text, k="b") == wanted


@pytest.mark.parametrize(
    ("text", "wanted"),
    [
        ('"sales_${env}"', "sales_<var.env>"),
        ('lower("Sales-${env}")', "sales-<var.env+lower>"),
        ('format("%s.%s", env, "raw")', "<var.env>.raw"),
        ('join("_", [env, "raw"])', "<var.env>_raw"),
        ('"sales_${env}" == "hr"', False),
        ('"sales_${env}" != null', True),
        ("false && env", False),
        ("env || true", True),
        ('env ? "same" : "same"', "same"),
        ('merge(env, {a = "last"}).a', "last"),
        ('"${team.owner}"', Unresolved("<var.team.owner>")),
    ],
)
def test_what_is_known_of_a_value_is_kept(text, wanted):
    assert value(text) == wanted


@pytest.mark.parametrize(
    "text",
    [
        'env == "prod"',
        '"sales_${env}" == "sales_eu"',
        'env ? "a" : "b"',
        '(env ? {a = "x"} : {a = "y"}).a',
        'merge({a = "first"}, env).a',
        'try((env ? {a = "x"} : {}).a, "y")',
        'lookup(env ? {a = "x"} : {}, "a", "y")',
        'lookup({prod = "x"}, env, "y")',
        'lookup({(env) = "x"}, "prod", "y")',
        'contains(["a", env], "b")',
        'length("a${env}")',
        'split("_", "a_${env}")[1]',
        'coalesce(env, "a")',
        "can(env.a)",
        "uuid()",
    ],
)
def test_nothing_is_made_up(text):
    assert unknown_in(value(text))


@pytest.mark.parametrize(
    "template", ['env ? "a" : "X"', 'try(env.a, "X")', 'replace(env, "-", "X")', '{a = "X"}[env]']
)
def test_an_unknown_value_changes_its_name_with_what_it_is_made_from(template):
    one, same, other = (value(template.replace("X", each)) for each in ("b", "b", "c"))
    assert one.name == same.name != other.name
    assert unknowns.how_to_give(one.name).startswith("--var env")


FORMS = [
    *('"${#}_${#}"', "lower(#)", "upper(#)", "trimspace(#)", 'replace(#, "-", "_")'),
    *("(# == # ? # : #)", 'coalesce(#, #, "z")', "lookup({a = #}, #, #)"),
    *("merge({a = #}, {(#) = #}).a", "(contains([#], #) ? # : #)"),
]


@st.composite
def texts(draw, depth=3):
    form = draw(st.sampled_from(["x", "y", '"a"', '"A-b"', '""', *FORMS * bool(depth)]))
    return re.sub("#", lambda _: draw(texts(depth - 1)), form)


@given(texts(), st.sampled_from(["a", "A-b", "q"]), st.sampled_from(["a", "a_a"]))
def test_a_value_known_in_part_fits_the_whole_one(text, x, y):
    partial = value(text)
    assert unknowns.could_be(getattr(partial, "name", partial), value(text, x=x, y=y))


@pytest.mark.parametrize(
    "text",
    [
        "[for a in range(1000) : [for b in range(1000) : [for c in range(1000) : 1]]]",
        "setproduct(range(1000), range(1000), range(1000))",
        'replace(format("%9999s", ""), " ", format("%9999s", ""))',
        "pow(10, 99) * pow(10, 99)",
        "jsonencode(" + "[for a in " * 30 + "[1]" + " : [a, a]]" * 30 + ")",
    ],
)
def test_too_much_work_is_refused_and_try_does_not_hide_it(text, monkeypatch):
    monkeypatch.setattr("policycore.limits.TERRAFORM_STEPS", 10_000)
    monkeypatch.setattr("policycore.limits.TERRAFORM_VALUES", 10_000)
    with pytest.raises(Refusal, match="may"):
        value(f"try({text}, 0)")


@pytest.mark.parametrize(
    ("text", "line"),
    [
        ("a = 1\nb = = 2", 2),
        ("x {\n a = 1\n a = 2\n}", 3),
        ('\na = "\\q"', 2),
        ('\n\na = "%{if b}"', 3),
    ],
)
def test_a_syntax_error_has_its_line(text, line):
    with pytest.raises(Refusal) as raised:
        parse_file(text, "main.tf")
    assert raised.value.at(None).origin[:2] == ("main.tf", line)
