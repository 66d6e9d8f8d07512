"""URLs, as java.net reads them."""

import re

from policycore.translation import values
from policycore.translation.calls import CallSite
from policycore.translation.errors import Untranslatable
from policycore.translation.registry import function
from policycore.translation.types import STRING
from policycore.translation.values import Risk, Value, typed


def _some(signs: str) -> str:
    """One character of a URL, where these signs are allowed too."""
    return rf"(?:[\w.!~*''()$,;&=+{signs}-]|%[[:xdigit:]]{{2}}|[^\x00-\x9f\p{{Z}}])"


_SCHEME = "[A-Za-z][A-Za-z0-9+.-]*:"
_ANY = _some(r"/?:@\[\]")
_PATH = f"(?:/{_some('/:@')}*)"
_ROOTED = rf"(?://{_some(':@')}*{_PATH}?|{_PATH})"
_VALID = (
    rf"(?:(?:(?:{_SCHEME})?{_ROOTED}|{_some('@')}*{_PATH}?)(?:\?{_ANY}*)?"
    rf"|{_SCHEME}{_some('?:@')}{_ANY}*)(?:#{_ANY}*)?"
)
_AUTHORITY = f"^(?:{_SCHEME})?//"
# An address in brackets, a port that may overflow, or a bracket just after the scheme.
_DOUBTFUL = rf"{_AUTHORITY}[^/?#]*(?:[\[\]]|:\d{{10}})|^{_SCHEME}[\[\]]"
_LABEL = "(?:[A-Za-z0-9-]*[A-Za-z0-9])?"
_BYTE = r"0*(?:25[0-5]|2[0-4]\d|1?\d?\d)"
_HOST = (
    rf"(?:{_BYTE}\.){{3}}{_BYTE}"
    rf"|(?:(?:[A-Za-z0-9]{_LABEL}\.)+[A-Za-z]|[A-Za-z0-9]){_LABEL}\.?"
)
_SERVER = rf"{_AUTHORITY}(?:([^@/?#]*)@)?({_HOST})(?::\d*)?(?:[/?#]|$)"
# A URL such as mailto:x has no path or query: it matches the first branch, which captures nothing.
_PARTS = rf"^(?:{_SCHEME}[^/]|(?:{_SCHEME})?(?://[^/?#]*)?(([^?#]*)(?:\?([^#]*))?))"
_GROUPS = {
    "PROTOCOL": ("^([^:/?#]+):", 1),
    "AUTHORITY": (f"{_AUTHORITY}([^/?#]+)", 1),
    "USERINFO": (_SERVER, 1),
    "HOST": (_SERVER, 2),
    "FILE": (_PARTS, 1),
    "PATH": (_PARTS, 2),
    "QUERY": (_PARTS, 3),
    "REF": ("#(.*)", 1),
}


@function("parse_url try_parse_url(url: string, part: const string)")
def parse_url(call: CallSite, url: Value, part: Value) -> Value:
    if part.constant is None:
        return values.null(STRING)
    found = "NULL"
    if part.constant in _GROUPS:
        found = "regexp_extract_all({{url}}, '{}', {})[1]".format(*_GROUPS[part.constant])
    invalid = "fail('[INVALID_URL] The URL is not valid.')" if call.name == "parse_url" else "NULL"
    template = f"""strict CASE WHEN regexp_matches({{url}}, '{_DOUBTFUL}')
        THEN fail('[NOT_ON_DUCKDB] The URL has an IPv6 address or a very large port.')
        WHEN regexp_full_match({{url}}, '{_VALID}') AND NOT regexp_matches({{url}}, '{_AUTHORITY}$')
        THEN {found} ELSE {invalid} END"""
    return typed(template, STRING, Risk.ANY, url=url)


@function("parse_url try_parse_url(url: string, part: const string, key: const string)")
def parameter_of_url(call: CallSite, url: Value, part: Value, key: Value) -> Value:
    if part.constant != "QUERY" or key.constant is None:
        return values.null(STRING)
    if not re.fullmatch(r"[\w%-]*", key.constant):  # some versions read it as a pattern
        raise Untranslatable("parse_url with such signs in its key")
    sought = values.text(f"(?:&|^){key.constant}=([^&]*)")
    query = parse_url(call, url, part)
    return typed("regexp_extract_all({query}, {sought}, 1)[1]", STRING, query=query, sought=sought)


@function("url_decode try_url_decode(s: string)")
def url_decode(call: CallSite, s: Value) -> Value:
    """Java reads a sign or a foreign digit after %, and mends what is not UTF-8."""
    failure = "fail('[CANNOT_DECODE_URL] A % must come before two hexadecimal digits.')"
    doubt = "fail('[NOT_ON_DUCKDB] The escapes in a URL must be plain, and make valid UTF-8.')"
    template = rf"""strict CASE WHEN regexp_full_match({{s}}, '(?:[^%]|%[[:xdigit:]]{{2}})*')
        THEN coalesce(TRY(url_decode(replace({{s}}, '+', ' '))), {doubt})
        WHEN regexp_matches({{s}}, '%(?:[+-]|.?[^\x00-\x7f])') THEN {doubt}
        ELSE {failure if call.name == "url_decode" else "NULL"} END"""
    return typed(template, STRING, Risk.ANY, s=s)
