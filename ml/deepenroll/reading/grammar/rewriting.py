"""Rules that rewrite a run of tokens. Each has a regular expression over the names of roles."""

import re
from collections.abc import Callable

from ml.deepenroll.reading.grammar.limits import is_period
from ml.deepenroll.reading.tokens import Role, Token, Tokens, text_of
from ml.language.terminology import Mention, terminology

_PERIOD = chr(0x100)  # Stands for a range whose unit is one of time.

Rewrite = Callable[[Tokens], Tokens | None]


class Rules:
    """They apply in the order written. A rule declines a run by returning None."""

    def __init__(self) -> None:
        self._rules: list[tuple[re.Pattern[str], Rewrite]] = []

    def on(self, pattern: str) -> Callable[[Rewrite], Rewrite]:
        letters = re.sub(
            r"[A-Z_]+", lambda name: _PERIOD if name[0] == "PERIOD" else chr(0x100 + Role[name[0]]), pattern
        )

        def register(rewrite: Rewrite) -> Rewrite:
            self._rules.append((re.compile(letters, re.VERBOSE), rewrite))
            return rewrite

        return register

    def applied(self, tokens: Tokens) -> Tokens:
        letters = _letters(tokens)
        for pattern, rewrite in self._rules:
            for found in reversed(list(pattern.finditer(letters))) if pattern.search(letters) else ():
                if (new := rewrite(tokens[found.start() : found.end()])) is not None:
                    tokens = tokens[: found.start()] + new + tokens[found.end() :]
                    letters = letters[: found.start()] + _letters(new) + letters[found.end() :]
        return tokens


def values_of(run: Tokens, *roles: Role) -> list:
    return [token.value for token in run if token.role in roles]


def merged(role: Role, run: Tokens, value: object) -> Tokens:
    return [Token(role, text_of(run), value, run[0].lead, run[0].place.through(run[-1].place))]


def unwritten(term_id: str) -> Token:
    return Token(Role.TERM, "", Mention(0, 0, terminology()[term_id]))


def _letters(tokens: Tokens) -> str:
    return "".join(_PERIOD if is_period(token) else chr(0x100 + token.role) for token in tokens)
