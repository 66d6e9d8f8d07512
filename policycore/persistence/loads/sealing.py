"""Seals a text so that it opens only for a process that has the same inputs as its writer had.

An entry must keep some text that may hold a secret: the lines that problems quote, the values that
sources give to variables, and the paths that were looked for. Sealed, they are of use only to
someone who has the sources and variables, and so the secrets, already.
"""

import hashlib
import hmac

_TAG_BYTES = 16


class Mismatch(Exception):
    """The inputs are not those that the text was sealed with, or the text is damaged."""


class Seal:
    """Its key is a digest of all the inputs so far, and is never stored."""

    def __init__(self, first_input: bytes) -> None:
        self._key = hashlib.blake2b(first_input, person=b"seal").digest()

    def take_in(self, next_input: bytes) -> None:
        self._key = hashlib.blake2b(self._key + next_input, person=b"input").digest()

    def close(self, text: bytes) -> bytes:
        tag = self._tag(text)
        return tag + self._masked(text, tag)

    def open(self, sealed: bytes) -> bytes:
        tag = sealed[:_TAG_BYTES]
        text = self._masked(sealed[_TAG_BYTES:], tag)
        if not hmac.compare_digest(tag, self._tag(text)):
            raise Mismatch
        return text

    def _tag(self, text: bytes) -> bytes:
        return hashlib.blake2b(text, key=self._key, digest_size=_TAG_BYTES).digest()

    def _masked(self, text: bytes, tag: bytes) -> bytes:
        """As in the SIV construction: the tag picks the stream, so no two texts share one."""
        stream = hashlib.shake_256(self._key + tag).digest(len(text))
        return (int.from_bytes(text) ^ int.from_bytes(stream)).to_bytes(len(text))
