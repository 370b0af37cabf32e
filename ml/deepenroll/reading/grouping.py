"""From text to the tokens that the parser reads: filler goes, brackets nest, and the grammar of quantities applies."""

from dataclasses import replace
from functools import lru_cache

from ml.deepenroll.reading.grammar import counts, ranges, rewording, times
from ml.deepenroll.reading.lexing import words_of
from ml.deepenroll.reading.tokens import Role, Token, Tokens, roles_of, text_of, without

DEEPEST_BRACKETS = 4


def tokens_of(text: str) -> Tokens:
    """The tokens that the parser reads: no filler, and brackets nested."""
    return list(_tokens_of(text))


@lru_cache(maxsize=1_024)
def _tokens_of(text: str) -> Tokens:
    """Headings and qualifiers come again and again."""
    return _grouped(list(words_of(text)))


def _grouped(words: Tokens) -> Tokens:
    stack: list[Tokens] = [[]]
    closing = [Token(Role.CLOSE)] * DEEPEST_BRACKETS
    for word in (*words, *closing):
        if word.role is Role.OPEN and len(stack) <= DEEPEST_BRACKETS:
            stack.append([])
        elif word.role is Role.CLOSE and len(stack) > 1:
            inside = stack.pop()
            stack[-1] += _as_group(inside, stack[-1])
        elif word.role not in (Role.OPEN, Role.CLOSE):
            stack[-1].append(word)
    return _rewritten(stack[0])


def _as_group(inside: Tokens, before: Tokens) -> Tokens:
    """Nothing, where the brackets only restate what came before them, as in "six (6)"."""
    said = without(inside, Role.FILLER, Role.ANCHOR)
    if not said or (before and roles_of(said) == [before[-1].role] and said[0].value == before[-1].value):
        return []
    return [Token(Role.GROUP, f"({text_of(inside)})", _rewritten(inside))]


def _rewritten(words: Tokens) -> Tokens:
    tokens = _without_filler(list(counts.with_counts_marked(words)))
    for rules in (rewording.RULES, counts.RULES, ranges.RULES, times.RULES):
        tokens = rules.applied(tokens)
    return without(tokens, Role.ANCHOR)


def _without_filler(words: Tokens) -> Tokens:
    tokens, lead = [], []
    for word in words:
        if word.role is Role.FILLER:
            lead.append(word.text)
        else:
            tokens.append(replace(word, lead=" ".join(lead)) if lead else word)
            lead = []
    return tokens
