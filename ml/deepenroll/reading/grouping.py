"""From text to the tokens that the parser reads: filler goes, brackets nest, and the grammar of quantities applies."""

from dataclasses import replace
from functools import lru_cache

from ml.deepenroll.reading.grammar import counts, implied, ranges, rewording, times
from ml.deepenroll.reading.grammar.rewriting import merged
from ml.deepenroll.reading.lexing import words_of
from ml.deepenroll.reading.tokens import Role, Token, Tokens, has, roles_of, text_of, without
from ml.deepenroll.rules import says
from ml.language.units import same_unit

DEEPEST_BRACKETS = 4
_IN_AN_AUTHORITY = (Role.WORD, Role.NUMBER, Role.LABEL, Role.FILLER, Role.GROUP, Role.SLASH, Role.TO)
_OPENERS = (Role.WITH, Role.NOT, Role.MUST, Role.COLON, Role.AND, Role.OR)
_ADJECTIVES = (Role.NEGATIVE, Role.POSITIVE, Role.DEGREE, Role.NOW)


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
    """Nothing, where the brackets only restate what came before them, as in "six (6)" and "at least (≥)"."""
    said = without(inside, Role.FILLER, Role.ANCHOR)
    if has(before[-1:], Role.NUMBER) and before[-1].value[1] and same_unit(text_of(inside), before[-1].value[1]):
        return []
    if not without(said, Role.COMPARISON) or (
        before and roles_of(said) == [before[-1].role] and said[0].value == before[-1].value
    ):
        return []
    return [Token(Role.GROUP, f"({text_of(inside)})", _rewritten(inside))]


def _rewritten(words: Tokens) -> Tokens:
    tokens = _without_filler(list(counts.with_counts_marked(_without_authorities(words))))
    for rules in (rewording.RULES, counts.RULES, ranges.RULES, implied.RULES, times.RULES):
        tokens = rules.applied(tokens)
    return without(tokens, Role.ANCHOR)


def _without_authorities(words: Tokens) -> Tokens:
    """A diagnosis on record stands for one that "meets the Rome IV criteria"."""
    for end, word in enumerate(words):
        if word.role not in (Role.FILLER, Role.WORD) or not says("authorities", word.text.partition(" ")[0]):
            continue
        start = end
        while (
            start
            and words[start - 1].role in _IN_AN_AUTHORITY
            and not says("before_an_authority", words[start - 1].text)
        ):
            start -= 1
        name = without(words[start:end], Role.FILLER)
        is_a_title = bool(name) and all(
            not token.text.islower() or says("in_an_authority", token.text) for token in name
        )
        if is_a_title and start and says("before_an_authority", words[start - 1].text) and has(words, Role.TERM):
            end += 1 + (has(words[end + 1 : end + 2], Role.FOR))
            return words[:start] + words[end:]
    return words


def _is_an_idle_choice(before: Tokens, lead: list[str], word: Token) -> bool:
    """Where the first of two choices is filler, neither narrows anything: "evident or suspected", "serum or urine"."""
    if not lead or lead[-1] == "of" or without(before[-1:], *_OPENERS, *_ADJECTIVES):
        return False
    return word.role is Role.OR or (lead[-1].lower() in ("or", "and/or") and word.role is Role.DEGREE)


def _without_filler(words: Tokens) -> Tokens:
    tokens: Tokens = []
    lead: list[str] = []
    for word in words:
        if (
            word.role is Role.FILLER
            and not lead
            and has(tokens[-1:], Role.WORD)
            and says("after_an_adjective", word.text)
        ):
            tokens[-1:] = merged(Role.WORD, [tokens[-1], word], None)
        elif word.role is Role.FILLER or _is_an_idle_choice(tokens, lead, word):
            lead.append(word.text)
        else:
            tokens.append(replace(word, lead=" ".join(lead)) if lead else word)
            lead = []
    return tokens
