"""Tags, masks, row filters and policies."""

import re
from typing import Any

from policycore.errors import Refusal
from policycore.language import conditions
from policycore.language import statements as s
from policycore.language.building.common import Alteration, column_ref, mistake, single, text
from policycore.language.building.objects import tag_values
from policycore.language.conditions import ALWAYS, Condition
from policycore.language.quoting import quote_string
from policycore.language.tokens import Token

_CONSTANT = re.compile(r"(?i)true|false|null|\d[\d.]*[a-z]{0,2}")


class ProtectionRules:
    def arguments(self, items: list[s.Argument]) -> tuple[s.Argument, ...]:
        return tuple(items)

    def using_columns(self, items: list[tuple[s.Argument, ...]]) -> tuple[s.Argument, ...]:
        return items[0]

    def argument(self, items: list[Token]) -> s.Argument:
        token = items[0]
        if token.form == "string":
            return s.Argument("constant", quote_string(token.string()))
        if _CONSTANT.fullmatch(token.text):
            return s.Argument("constant", token.text.upper())
        return s.Argument("column", single(token))

    def negative(self, items: list[Token]) -> s.Argument:
        if not _CONSTANT.fullmatch(items[0].text):
            raise mistake(items[0], "an argument is a column or a constant")
        return s.Argument("constant", f"-{items[0].text}")

    def interval(self, items: list[Token]) -> s.Argument:
        amount, *units = items
        if not all(unit.form == "word" for unit in units) or amount.form == "name":
            raise mistake(amount, "an argument is a column or a constant")
        words = [self.argument([amount]).value, *(unit.word for unit in units)]
        return s.Argument("constant", f"INTERVAL {' '.join(words)}")

    def tag_argument(self, items: list[Any]) -> s.Argument:
        function, arguments = items
        forms = [function.word, *(argument.form for argument in arguments)]
        if forms == ["GET_TAG_VALUE", "constant"]:
            return s.Argument("tag", tag_values(arguments)[0])
        if forms == ["GET_COLUMN_TAG_VALUE", "column", "constant"]:
            return s.Argument("tag", tag_values(arguments)[1], arguments[0].value)
        advice = (
            "A policy may also pass get_tag_value('key') or get_column_tag_value(alias, 'key')."
        )
        raise mistake(function, "an argument is a column or a constant", advice)

    def mask(self, items: list[Any]) -> s.FunctionUse:
        return s.FunctionUse(s.Ref("FUNCTION", items[0].name()), items[1] or ())

    row_filter = mask

    def set_mask(self, items: list[s.FunctionUse]) -> Alteration:
        return lambda target: s.SetMask(target, items[0] if items else None)

    def set_row_filter(self, items: list[s.FunctionUse]) -> Alteration:
        return lambda target: s.SetRowFilter(target, items[0] if items else None)

    def tag(self, items: list[Any]) -> tuple[str, str | None]:
        key, value = items
        if value and value.form == "string":
            return text(key), value.place()
        return text(key), text(value) if value else None

    def set_tags(self, tags: list[tuple[str, str | None]]) -> Alteration:
        return lambda target: s.SetTags(target, tuple((key, value or "") for key, value in tags))

    def unset_tags(self, tags: list[tuple[str, str | None]]) -> Alteration:
        return lambda target: s.UnsetTags(target, tuple(key for key, _ in tags))

    def set_tag(self, items: list[Any]) -> s.SetTags:
        (target, column), (key, value) = column_ref(*items[:2]), items[2]
        return s.SetTags(target, ((key, value or ""),), column, overwrite=False)

    def unset_tag(self, items: list[Any]) -> s.UnsetTags:
        target, column = column_ref(*items[:2])
        return s.UnsetTags(target, items[2][:1], column, if_exists=False)

    def set_tag_values(self, items: list[tuple[s.Argument, ...]]) -> Alteration:
        return lambda target: s.SetTagValues(target, tag_values(items[0]))

    def policy(self, items: list[Any]) -> s.CreatePolicy:
        replace, name, scope, *_, effect = items
        return s.CreatePolicy(scope, name=single(name), replace=bool(replace), **effect)

    def drop_policy(self, items: list[Any]) -> s.DropPolicy:
        if_exists, name, scope = items
        return s.DropPolicy(scope, single(name), bool(if_exists))

    def audience(self, items: list[Any]) -> dict[str, Any]:
        return {"to": items[0], "exempt": items[1] or ()}

    def filter_effect(self, items: list[Any]) -> dict[str, Any]:
        function, audience, kind, when, matches, arguments = items
        use = self.mask([function, arguments])
        return _effect("filter", audience, kind, when) | {"use": use, "matches": matches or ()}

    def mask_effect(self, items: list[Any]) -> dict[str, Any]:
        on_column = single(items.pop(5))
        return self.filter_effect(items) | {"effect": "mask", "on_column": on_column}

    def grant_effect(self, items: list[Any]) -> dict[str, Any]:
        audience, privileges, kind, when = items
        return _effect("grant", audience, kind, when) | {"privileges": privileges}

    def deny_effect(self, items: list[Any]) -> dict[str, Any]:
        return self.grant_effect(items) | {"effect": "deny"}

    def matches(self, items: list[tuple[Condition, str]]) -> tuple[tuple[Condition, str], ...]:
        return tuple(items)

    def match(self, items: list[Any]) -> tuple[Condition, str]:
        return items[0], single(items[1]) if items[1] else ""

    def either(self, items: list[Condition]) -> Condition:
        return conditions.either(*items)

    def both(self, items: list[Condition]) -> Condition:
        return conditions.both(*items)

    def negate(self, items: list[Condition]) -> Condition:
        return conditions.negate(*items)

    def always(self, _: list[Any]) -> Condition:
        return ALWAYS

    def has_tag(self, items: list[Any]) -> Condition:
        function, key, value = items
        if function.word.replace("_", "") != ("HASTAGVALUE" if value else "HASTAG"):
            message = f"a condition cannot use {function.text} with these arguments"
            advice = "Conditions are made of has_tag('key') and has_tag_value('key', 'value')."
            raise Refusal(message, advice, "unsupported", function.start)
        return conditions.has_tag(key.string(), value.string() if value else None)


def _effect(
    effect: str, audience: dict[str, Any], kind: Token, when: Condition | None
) -> dict[str, Any]:
    condition = ALWAYS if when is None else when
    return {"effect": effect, "for_kind": kind.text, "when": condition, **audience}
