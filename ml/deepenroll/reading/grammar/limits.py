"""Numbers with their units, as the limits of a range."""

import math
from dataclasses import replace

from ml.deepenroll.bounds import DAYS_IN, Limit, Range, Scale
from ml.deepenroll.reading.tokens import Role, Token, Tokens

FLIPPED = {"<": ">", "<=": ">=", ">": "<", ">=": "<=", "=": "="}
HIGHEST_SCORE = 10
_LONGEST_DAYS = 100_000


def range_of(operator: str, limit: Limit) -> Range:
    limit = replace(limit, inclusive="=" in operator)
    return Range(None if "<" in operator else limit, None if ">" in operator else limit)


def is_period(token: Token) -> bool:
    return token.role is Role.RANGE and all(limit.unit in DAYS_IN for limit in token.value[0].limits)


def days_of(period: Token) -> tuple[int | None, int | None]:
    """The least and the most days in a period, each rounded outwards."""
    span: Range = period.value[0]
    least, most = (
        min(limit.value * DAYS_IN[limit.unit], _LONGEST_DAYS) if limit else None for limit in (span.low, span.high)
    )
    if least is not None and least == most:
        return math.ceil(least), math.ceil(least)
    return None if least is None else math.floor(least), None if most is None else math.ceil(most)


def limits_of(run: Tokens) -> list[Limit]:
    """Each number's limit. A unit or a limit of normal also covers the bare numbers before it."""
    limits: list[Limit] = []
    for token in run:
        if token.role is Role.NUMBER:
            limits.append(Limit(token.value[0], unit=token.value[1]))
        elif token.role is Role.TIME_UNITS:
            limits[-1] = replace(limits[-1], unit=token.value)
        elif token.role in (Role.UPPER, Role.LOWER, Role.NORMAL):
            last = limits.pop() if limits else Limit(1)
            scale = Scale.LOWER if token.role is Role.LOWER else Scale.UPPER
            limits.append(Limit(last.value / 100 if last.unit == "%" else last.value, scale=scale))
    return sharing_units(limits)


def sharing_units(limits: list[Limit]) -> list[Limit]:
    given = next((limit for limit in reversed(limits) if limit.unit or limit.scale), limits[-1])
    return [one if one.unit or one.scale else replace(one, unit=given.unit, scale=given.scale) for one in limits]
