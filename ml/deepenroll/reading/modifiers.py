"""The last step of reading: a finding's qualifiers give its grade, dose and count, and the rest are set apart."""

import re
from dataclasses import replace

from ml.deepenroll.bounds import Grade, Ladder, Limit, Range, Tense
from ml.deepenroll.clauses import Finding, Node, all_of, any_of, negated
from ml.deepenroll.qualifiers import qualifier_named
from ml.deepenroll.reading.grouping import tokens_of
from ml.deepenroll.reading.tokens import Role, Token, Tokens, has, split_at, text_of, without
from ml.deepenroll.rules import is_listed, is_usual_for, says
from ml.deepenroll.walks import with_findings
from ml.language.terminology import terminology
from ml.records import Kind

_SEVERE = 3
_MOST_TIMES = 20
_TREATING = re.compile("regimen|line|course|therap|treat|drug|medica", re.I)
_REQUIRING = re.compile(
    r"(?:(?:that|which) )?(?:requir|necessitat|need)\w+ (?:(?:treatment|therapy) with |(?:the )?use of )?"
)
_DAILY_MASS = re.compile(r"(mg|g|mcg|[uµμ]g)(?: ?(?:/|per) ?(?:day|d))?", re.I)


def refined(tree: Node) -> Node:
    return with_findings(tree, _refined)


def _refined(finding: Finding, wanted: bool) -> Node:
    if wanted and finding.is_doubted:
        finding = replace(finding, is_doubted=False)
    finding = _as_a_subtype(finding)
    if treated := _with_its_treatment(finding, wanted):
        return treated
    if not finding.qualifiers:
        return finding
    for at, words in enumerate(finding.qualifiers):
        choices = split_at(tokens := tokens_of(words) if " or " in words else [], Role.OR)
        if len(choices) > 1 and not without(tokens, Role.DEGREE, Role.OR):  # "Severe or uncontrolled".
            each = ((*finding.qualifiers[:at], text_of(one), *finding.qualifiers[at + 1 :]) for one in choices)
            return any_of(_refined(replace(finding, qualifiers=qualifiers), wanted) for qualifiers in each)
    items: list[str] = []
    times = None
    is_about_treatment = finding.term.kind is Kind.CONDITION and bool(_TREATING.search(" ".join(finding.qualifiers)))
    for words in finding.qualifiers:
        tokens = [] if qualifier_named(words) else tokens_of(words)
        if len(tokens) == 1 and tokens[0].role is Role.GROUP:
            tokens = tokens[0].value
        rest = tokens
        while (length := _adjective_length(rest)) and not has(rest[length : length + 1], Role.OR, Role.SLASH):
            if isinstance(rest[0].value, Grade) and not finding.grade:
                finding = replace(finding, grade=_open_ended(rest[0].value, wanted))
            else:
                items.append(text_of(rest[:length]))
            rest = rest[length + has(rest[length : length + 1], Role.AND, Role.COMMA) :]
        idle = (Role.FOR, Role.TO, *(() if finding.term.kind is Kind.CONDITION else (Role.TREATMENT,)))
        if not without(rest, *idle) and len(rest) < len(tokens):
            continue
        if finding.term.kind is Kind.MEDICATION and not finding.dose and (dose := _dose(rest)):
            finding = replace(finding, dose=dose)
        elif not times and not is_about_treatment and (times := _times(rest)):
            continue
        elif rest or not tokens:
            items.append(words if rest is tokens else text_of(rest))
    finding = replace(finding, qualifiers=tuple(dict.fromkeys(items)))
    return _counted(finding, times) if times else finding


def _as_a_subtype(finding: Finding) -> Finding:
    """The name and words that were not understood may make a term together: "radiotherapy to the pelvic area"."""
    term, terms = finding.term, terminology()
    for words in finding.unread if term.known and term.kind is not Kind.ALLERGY else ():
        site = " ".join(word for word in words.split() if not says("after_a_site", word))
        if (subtype := terms.named(f"{site} {term.name}", term.kind)) and subtype != term and terms.is_a(subtype, term):
            return replace(finding, term=subtype, qualifiers=tuple(one for one in finding.qualifiers if one != words))
    return finding


def _with_its_treatment(finding: Finding, wanted: bool) -> Node | None:
    """ "Kidney failure requiring dialysis" is the failure, and dialysis."""
    for words in finding.unread if finding.term.kind is Kind.CONDITION and not finding.family else ():
        needed = _REQUIRING.match(words)
        term = terminology().term_for_phrase(words[needed.end() :]) if needed else None
        if term and is_listed(term, "shows_its_need"):
            illness = replace(finding, qualifiers=tuple(one for one in finding.qualifiers if one != words))
            # Over a span of time, the two need not have come together. Nor need an antibiotic be for this infection.
            is_doubted = finding.tense is Tense.EVER or bool(finding.window) or not is_usual_for(term, finding.term)
            treatment = Finding(term, finding.tense, finding.window, is_doubted=is_doubted and not wanted)
            return all_of([_refined(illness, wanted), treatment])
    return None


def _adjective_length(tokens: Tokens) -> int:
    """How many of the first tokens make one word of degree, or one of the qualifiers that the check knows."""
    known = (length for length in range(min(len(tokens), 4), 0, -1) if qualifier_named(text_of(tokens[:length])))
    return next(known, int(has(tokens[:1], Role.DEGREE)))


def _open_ended(grade: Grade, wanted: bool) -> Grade:
    """ "Severe" takes in "very severe"; and whoever rules out the moderate does not want the severe."""
    top = _SEVERE if wanted else _SEVERE - 1
    return (
        replace(grade, high=None)
        if grade.scale is Ladder.SEVERITY and grade.low and (grade.high or 0) >= top
        else grade
    )


def _only_range(tokens: Tokens, list_name: str) -> Range | None:
    """The range, where every other word is on one list."""
    ranges = [token.value[0] for token in tokens if token.role is Role.RANGE]
    others: list[Token] = without(tokens, Role.RANGE, Role.SLASH, Role.TREATMENT, Role.WITH)
    return ranges[0] if len(ranges) == 1 and all(says(list_name, token.text) for token in others) else None


def _dose(tokens: Tokens) -> Range | None:
    span = _only_range(tokens, "beside_a_dose")
    unit = span and _DAILY_MASS.fullmatch(span.limits[0].unit)
    if not span or not unit or len({limit.unit for limit in span.limits}) > 1:
        return None
    return Range(*(limit and replace(limit, unit=unit[1].lower()) for limit in (span.low, span.high)))


def _times(tokens: Tokens) -> Range | None:
    span = _only_range(tokens, "beside_a_count") if len(tokens) > 1 else None
    return span if span and all(map(_is_a_count, span.limits)) else None


def _is_a_count(limit: Limit) -> bool:
    return not (limit.unit or limit.scale) and limit.value == int(limit.value) and limit.value <= _MOST_TIMES


def _counted(finding: Finding, times: Range) -> Node:
    """ "At most two" is "not at least three"."""
    parts: list[Node] = []
    if (low := times.low) and (low.value or not low.inclusive or not times.high):
        parts.append(replace(finding, count=max(1, int(low.value) + (not low.inclusive))))
    if high := times.high:
        parts.append(negated(replace(finding, count=max(1, int(high.value) + high.inclusive))))
    return all_of(parts)
