"""How many of a list must hold: "any of the following", "at least two of"."""

import re
from collections.abc import Iterator
from dataclasses import replace

from ml.deepenroll.reading.grammar.limits import HIGHEST_SCORE
from ml.deepenroll.reading.grammar.rewriting import Rules, merged, values_of
from ml.deepenroll.reading.tokens import Role, Token, Tokens, has, roles_of, text_of, without

RULES = Rules()


def with_counts_marked(words: Tokens) -> Iterator[Token]:
    """Mark "any of the following" and "at least two of" before their small words are dropped as filler."""
    for position, word in enumerate(words):
        before, after = words[max(0, position - 3) : position], without(words[position + 1 : position + 4], Role.FILLER)
        said = {earlier.text.lower() for earlier in before}
        if (
            word.role is Role.FOLLOWING
            and said & {"any", "either", "all", "both", "each"}
            and not has(before, Role.NUMBER)
        ):
            yield Token(Role.COUNT, word.text, 1 if said & {"any", "either"} else None)
        elif (
            word.text == "of"
            and _ends_in_a_count(before)
            and not has(after, Role.FOLLOWING)
            and not has(after[:1], Role.NUMBER)
        ):
            yield replace(word, role=Role.FOLLOWING)
        else:
            yield word


def _ends_in_a_count(words: Tokens) -> bool:
    """As "at least 2" and "two or more" do, but not "type 2" or "ECOG at least 2"."""
    roles = roles_of(words)
    if roles[-2:] in ([Role.COMPARISON, Role.NUMBER], [Role.NUMBER, Role.COMPARISON_AFTER]):
        return Role.TERM not in roles and not values_of(words, Role.NUMBER)[-1][1]
    return roles[-1:] == [Role.NUMBER] and words[-1].text.lower() in ("one", "two", "three")


@RULES.on("COMPARISON? NUMBER COMPARISON_AFTER? NUMBER? (LABEL | WORD)? FOLLOWING")
def _count(run: Tokens) -> Tokens | None:
    count, unit = values_of(run, Role.NUMBER)[0]
    if unit or not 1 <= count <= HIGHEST_SCORE or any("<" in sign for sign in values_of(run, Role.COMPARISON)):
        return None
    return merged(Role.COUNT, run, int(count) + (">" in values_of(run, Role.COMPARISON)))


@RULES.on("(COMPARISON NUMBER | NUMBER COMPARISON_AFTER) WORD? LABEL+ (GROUP | COLON)")
def _count_of_features(run: Tokens) -> Tokens | None:
    """As in "two or more risk factors (gout, asthma, obesity)"."""
    listed = run[-1].value if run[-1].role is Role.GROUP else []
    if not re.search("factor|feature|comorbid|condition|criteri", text_of(run[:-1] if listed else run), re.I):
        return None
    if not (count := _count(run)) or not (has(listed, Role.COMMA) or has(run[-1:], Role.COLON)):
        return None
    return [*count, Token(Role.COLON, ":"), *without(listed, Role.EXAMPLES, Role.DEFINED)]
