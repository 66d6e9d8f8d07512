"""Cryptographic digests. DuckDB has MD5, SHA-1 and SHA-256; the rest of SHA-2 is spelled out."""

from policycore.translation import values
from policycore.translation.calls import CallSite
from policycore.translation.errors import Mistake
from policycore.translation.functions import sha2_rounds
from policycore.translation.registry import function
from policycore.translation.types import BINARY, STRING
from policycore.translation.values import Risk, Value, fill, typed, using

_BUILT_IN = {"MD5": "md5", "SHA1": "sha1", "SHA256": "sha256"}
_BLOCK_BYTES = {"MD5": 64, "SHA1": 64, "SHA224": 64, "SHA256": 64, "SHA384": 128, "SHA512": 128}
_BY_BITS = {0: "SHA256", **{bits: f"SHA{bits}" for bits in (224, 256, 384, 512)}}


def _digest(algorithm: str, data: Value) -> Value:
    if algorithm in _BUILT_IN:
        return typed(f"{_BUILT_IN[algorithm]}({{data}})", STRING, data=data)
    return typed(sha2_rounds.template(int(algorithm.removeprefix("SHA"))), STRING, data=data)


@function("md5 sha1 sha(data: string)", "md5 sha1 sha(data: binary)")
def digest(call: CallSite, data: Value) -> Value:
    return _digest("MD5" if call.name == "md5" else "SHA1", data)


@function("sha2(data: string, bits: const int)", "sha2(data: binary, bits: const int)")
def sha2(_call: CallSite, data: Value, bits: Value) -> Value:
    algorithm = _BY_BITS.get(bits.constant)
    return _digest(algorithm, data) if algorithm else values.null(STRING)


@function("hmac(key: binary, message: binary, algorithm: const string = 'SHA-256')")
def hmac(_call: CallSite, key: Value, message: Value, algorithm: Value) -> Value:
    if algorithm.constant is None:
        return values.null(BINARY)
    name = algorithm.constant.upper().replace("SHA-", "SHA")
    if name not in _BLOCK_BYTES:
        raise Mistake("hmac takes MD5, SHA-1, SHA-224, SHA-256, SHA-384 or SHA-512")
    size = _BLOCK_BYTES[name]

    def keyed(block: Value, pad: str, text: Value) -> Value:
        mixed = f"xor(CAST({{block}} AS BIT), CAST(unhex(repeat('{pad}', {size})) AS BIT))"
        joined = fill(f"(CAST({mixed} AS BLOB) || {{text}})", BINARY, block=block, text=text)
        return typed("unhex({digest})", BINARY, digest=_digest(name, joined))

    def with_block(block: Value, message: Value) -> Value:
        return keyed(block, "5C", keyed(block, "36", message))

    def with_key(key: Value, message: Value) -> Value:
        template = f"""unhex(rpad(CASE WHEN octet_length({{key}}) > {size} THEN {{digest}}
            WHEN octet_length({{key}}) = 0 AND {{message}} IS NOT NULL
            THEN fail('[INVALID_PARAMETER_VALUE] The key of hmac is empty.')
            ELSE hex({{key}}) END, {2 * size}, '0'))"""
        block = fill(
            template, BINARY, Risk.ANY, digest=_digest(name, key), key=key, message=message
        )
        return using(with_block, block=block, message=message)

    return using(with_key, key=key, message=message)
