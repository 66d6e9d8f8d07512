"""Takes a statement's words one at a time, from the left."""

from sqlglot.tokenizer_core import TokenType

from policycore.errors import Refusal
from policycore.metastore import names
from policycore.rewriting.results import Namespace
from policycore.sql.model import UnreadableBody
from policycore.sql.syntax import Fragment, cited


class Words:
    """What is left of a statement, and the namespace that completes its short names."""

    def __init__(self, statement: Fragment, namespace: Namespace) -> None:
        self._rest = statement
        self.namespace = namespace

    def __len__(self) -> int:
        return len(self._rest)

    def take(self, *phrases: str) -> str | None:
        """The first of the phrases that comes next, unless it begins a dotted name."""
        for phrase in phrases:
            wanted = phrase.split()
            found = [self._rest.word(index) for index in range(len(wanted))]
            if found == wanted and self._rest.word(len(wanted)) != ".":
                self._rest = self._rest[len(wanted) :]
                return phrase
        return None

    def take_before_name(self, *phrases: str) -> str | None:
        """As `take`, for a keyword that is itself the name if nothing follows it."""
        return self.take(*(each for each in phrases if len(each.split()) < len(self)))

    def string(self) -> str | None:
        """The text of the string that comes next, if one does."""
        if not self._rest or self._rest.tokens[0].token_type != TokenType.STRING:
            return None
        text, self._rest = self._rest.tokens[0].text, self._rest[1:]
        return text

    def name(self) -> tuple[str, ...]:
        """The lower-case parts of the name that must come next."""
        end = self._rest.name_end()
        if end > len(self):
            raise UnreadableBody("a name is missing at its end")
        parts, self._rest = self._rest.name(), self._rest[end:]
        return parts

    def principal(self) -> str:
        """The name that must come next, in its own letter case."""
        before = self._rest
        self.name()
        return "".join(token.text for token in before.tokens[: len(before) - len(self)])

    def securable(self, kind: str, parts: tuple[str, ...]) -> str:
        """The stored name of what the parts name."""
        if len(parts) < names.depth(kind) and self.namespace.catalog is None:
            raise UnreadableBody("no catalog is in use; write the full name, or USE CATALOG first")
        try:
            return names.identify(kind, parts, *self.namespace)
        except Refusal as refusal:
            raise UnreadableBody(refusal.message) from None

    def end(self) -> None:
        """Nothing may be left."""
        if self._rest:
            raise UnreadableBody(f"{cited(str(self._rest))} is not expected at its end")
