"""One cached load as bytes, and back.

An entry is a series of parts, each after its length:

1. The questions that the load put to the disk, each sealed with the answers to those before it.
2. An empty part.
3. What the estate has besides its facts, sealed with all the answers.
4. The facts, as in a snapshot.

No answer is stored. A reader asks each question again, and if an answer has changed, the next part
does not open. So it never looks at a file that a load would not look at now.
"""

import json
from collections.abc import Iterator, Mapping
from typing import BinaryIO

from policycore.errors import Notice, Origin, Problem
from policycore.metastore.estate import Estate
from policycore.metastore.session import Settings
from policycore.persistence import snapshots
from policycore.persistence.errors import Unreadable
from policycore.persistence.loads.sealing import Mismatch, Seal
from policycore.sources import disk

_LENGTH_BYTES = 4


def encode(estate: Estate, key: bytes, answers: Mapping[disk.Question, bytes]) -> bytes:
    seal, parts = Seal(key), []
    for question, answer in answers.items():
        parts.append(seal.close(text := json.dumps(question).encode()))
        seal.take_in(text + answer)
    facts = snapshots.encode_facts(estate.store)
    seal.take_in(_checksum_line(facts))
    parts += [b"", seal.close(_about(estate)), facts]
    return b"".join(each for part in parts for each in (len(part).to_bytes(_LENGTH_BYTES), part))


def decode(file: BinaryIO, size: int, key: bytes, evaluator: str) -> Estate | None:
    """The estate, if the entry is whole and a load would give the same now."""
    seal, parts = Seal(key), _parts(file, size)
    try:
        while part := next(parts):
            text = seal.open(part)
            seal.take_in(text + disk.ask_again(json.loads(text.decode())))
        sealed, facts = next(parts), next(parts)
        seal.take_in(_checksum_line(facts))
        about = json.loads(seal.open(sealed))
        estate = Estate(snapshots.decode_facts(facts), Settings(*about["settings"]), evaluator)
    except (Mismatch, Unreadable, StopIteration):
        return None
    estate.problems = [Problem(Origin(*at), *rest) for at, *rest in about["problems"]]
    estate.accepted = [Problem(Origin(*at), *rest) for at, *rest in about["accepted"]]
    estate.notices = [Notice(Origin(*at), *rest) for at, *rest in about["notices"]]
    estate.formats, estate.took_sides = about["formats"], about["took_sides"]
    return estate


def _about(estate: Estate) -> bytes:
    """The variables that were given are left out: whoever reads the entry has given the same."""
    about = {"settings": estate.settings._replace(variables={})}
    for name in ("problems", "accepted", "notices", "formats", "took_sides"):
        about[name] = getattr(estate, name)
    return json.dumps(about, ensure_ascii=False).encode(errors="surrogatepass")


def _checksum_line(facts: bytes) -> bytes:
    return facts[: facts.find(b"\n")]


def _parts(file: BinaryIO, size: int) -> Iterator[bytes]:
    while start := file.read(_LENGTH_BYTES):
        yield file.read(min(int.from_bytes(start), size))  # a damaged length may be gigabytes
