"""to_json. It writes the text itself, since DuckDB's numbers and dates look different."""

from dataclasses import dataclass

from policycore.translation import casts, types, values
from policycore.translation.calls import CallSite
from policycore.translation.context import fields_of
from policycore.translation.errors import Mistake, NeedsTypes, Untranslatable
from policycore.translation.functions import formats, json_text, maps, variants
from policycore.translation.functions.loops import each, inline, joined, let, listed
from policycore.translation.registry import function
from policycore.translation.types import STRING
from policycore.translation.values import Value


@function("to_json(v, options = map())")
def to_json(call: CallSite, v: Value, options: Value) -> Value:
    if v.type.holds("unknown"):
        raise NeedsTypes("to_json")
    if not v.type.parts and v.type != types.VARIANT:
        raise Mistake("to_json takes a struct, an array, a map or a variant")
    given = formats.options_of(call, options, "ignorenullfields", "sortkeys")
    return _JsonWriter(call, given, v.is_constant).json(v)


def json_string(text: Value) -> Value:
    return inline("CAST(to_json({text}) AS VARCHAR)", STRING, text=text)


def bracketed(whole: Value, brackets: str, parts: Value) -> Value:
    """The parts, with commas between them. It is NULL if the whole is."""
    template = (
        f"CASE WHEN {{whole}} IS NOT NULL THEN '{brackets[0]}' || {{text}} || '{brackets[1]}' END"
    )
    return inline(template, STRING, whole=whole, text=joined(parts, ","))


def or_json_null(json: Value) -> Value:
    return inline("coalesce({json}, 'null')", STRING, json=json)


def member(key: Value, json: Value) -> Value:
    return inline("{key} || ':' || {json}", STRING, key=json_string(key), json=json)


@dataclass(frozen=True)
class _JsonWriter:
    call: CallSite
    options: formats.Options
    is_constant: bool

    def json(self, value: Value) -> Value:
        """It is NULL if the value is."""
        match value.type.name:
            case "array":
                return let(value, self._array)
            case "map":
                return let(value, self._map)
            case "struct":
                return let(value, self._struct)
            case "variant":
                return variants.as_json(value)
            case "float" | "double":
                return json_text.floating(value)
            case "decimal":
                return formats.written_decimal(value)
            case "binary":
                return json_string(inline("to_base64({v})", STRING, v=value))
            case name if name in types.MOMENTS:
                return json_string(formats.written_moment(self.call, value, self.options))
            case "string" | "time" | "interval" | "year_month" | "day_time":
                return json_string(casts.cast(value, STRING))
        return casts.cast(value, STRING)

    def _array(self, array: Value) -> Value:
        return bracketed(array, "[]", each(array, lambda element: or_json_null(self.json(element))))

    def _struct(self, struct: Value) -> Value:
        labels = list(struct.type.labels)
        if formats.flag(self.options, "sortkeys"):
            labels.sort(key=lambda label: label.encode("utf-16-be"))
        fields = [self.json(fields_of(struct, [label])) for label in labels]
        if not formats.flag(self.options, "ignorenullfields", default=True):
            fields = list(map(or_json_null, fields))
        members = list(map(member, map(values.text, labels), fields))
        return bracketed(struct, "{}", listed(members, STRING))

    def _map(self, whole: Value) -> Value:
        entries = maps.entries(whole)

        def key(of: Value) -> Value:
            return self._key(fields_of(of, ["key"]))

        if formats.flag(self.options, "sortkeys"):
            template = "list_select({entries}, list_grade_up({keys}))"
            entries = inline(template, entries.type, entries=entries, keys=each(entries, key))
        members = each(
            entries, lambda e: member(key(e), or_json_null(self.json(fields_of(e, ["value"]))))
        )
        return bracketed(whole, "{}", members)

    def _key(self, key: Value) -> Value:
        """Spark prints whatever holds the key in Java. For a struct, that rests on the plan."""
        if key.type.name == "struct" and self.is_constant:
            fields = [or_json_null(self._key(fields_of(key, [label]))) for label in key.type.labels]
            return bracketed(key, "[]", listed(fields, STRING))
        if key.type.name == "decimal":
            return formats.written_decimal(key)
        if key.type.is_number or key.type in (STRING, types.BOOLEAN, types.VOID):
            return casts.cast(key, STRING)
        raise Untranslatable(f"to_json of a map with keys of the type {key.type.shown}")
