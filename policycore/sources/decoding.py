"""Bytes as text, for every file that a user gives."""

import math
import re

from charset_normalizer import from_bytes

from policycore.errors import Refusal

# The first that fits is taken, never the likeliest: a guess at a name's letters could name
# someone else. UTF-16 and UTF-32 fit only after a byte-order mark.
_ENCODINGS = ["utf_32", "utf_16", "utf_8", "cp1252"]
# Nearly any bytes fit Windows-1252. These are binary, another script, or UTF-8 with a flaw.
_NOT_WESTERN = re.compile(
    rb"[\x00-\x08\x0e-\x19]|[\xc0-\xff]{4}|[\xc2-\xc5][\x80-\xbf]|\xe2\x80|\xef\xbb\xbf"
    rb"|(?:[\xe0-\xef][\x80-\xbf]{2}){2}"
)


def decode(data: bytes) -> str:
    """The text, without its byte-order mark."""
    fitting = from_bytes(
        data,
        cp_isolation=_ENCODINGS,
        threshold=math.inf,
        steps=1,
        chunk_size=1,
        preemptive_behaviour=False,
    )
    found = min(fitting, key=lambda each: _ENCODINGS.index(each.encoding), default=None)
    if (
        found is None
        or "\0" in str(found)[:64]
        or (found.encoding == "cp1252" and _NOT_WESTERN.search(data))
    ):
        message = "this is not text in UTF-8, in Windows-1252, or in UTF-16 with a byte-order mark"
        raise Refusal(message, _advice(data), "syntax")
    return str(found)


def _advice(data: bytes) -> str:
    try:
        data.decode()
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        return f"Save it as UTF-8, which line {line} is not."
    return "Save it as UTF-8."
