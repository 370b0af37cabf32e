"""What the readers of a sentence's parts have in common."""

from collections.abc import Callable

from ml.deepenroll.clauses import Node
from ml.deepenroll.reading.members import JOINERS
from ml.deepenroll.reading.phrases import SEXES
from ml.deepenroll.reading.tokens import Role, Tokens, has

# Reads a run of tokens. The flag is true where what they claim rules patients out.
Reader = Callable[[Tokens, bool], Node]

VALUES = (Role.RANGE, Role.NUMBER, Role.NORMAL)
_CHECKABLE = (Role.TERM, Role.RANGE, Role.ITEMS, Role.AGE, Role.AGE_GROUP, Role.CHILDBEARING, Role.HEALTHY, *SEXES)
_LOOSE_ENDS = (*JOINERS, Role.WITH, Role.BUT, Role.SEMICOLON, Role.STOP, Role.TO)


def is_checkable(tokens: Tokens) -> bool:
    return has(tokens, *_CHECKABLE) or any(is_checkable(token.value) for token in tokens if token.role is Role.GROUP)


def trimmed(tokens: Tokens) -> Tokens:
    start, end = 0, len(tokens)
    while start < end and tokens[start].role in (*_LOOSE_ENDS, Role.PERSON):
        if tokens[start].role is Role.PERSON and has(tokens[start + 1 : start + 2], Role.RANGE, Role.AGE):
            break
        start += 1
    while start < end and tokens[end - 1].role in _LOOSE_ENDS:
        end -= 1
    return tokens[start:end]
