"""The one check that every suggestion, alternative and drafted sentence passes: it may not invent a fact."""

from collections.abc import Callable, Iterator
from functools import cached_property

from ml.clara.datafiles import listed
from ml.clara.guards.claims import (
    Claim,
    abnormal_findings,
    asserted_in,
    claims,
    clause_around,
    is_denied,
    lookalikes,
    open_denial,
    routine_findings,
    sides_in,
    word_claims,
)
from ml.clara.guards.facts import Description, Facts, described_at
from ml.clara.guards.reassurance import Reassurance, uninviting
from ml.clara.guards.word_kinds import (
    DESCRIPTION_BLANK,
    FINDING_BLANK,
    NUMBER_BLANK,
    Kind,
    blank_for,
    choices,
    denies,
    is_harmless,
    kind_of,
    sizes_in,
    with_articles_agreeing,
)
from ml.clara.typed import Draft
from ml.clara.words import BLANK, GAP, NUMBER, Words, plain, unbegun_parts
from ml.studies import ANCHORS, Modality


class Guard:
    """`is_indexed` says whether a sentence of the clinic's index begins with some words."""

    def __init__(
        self, modality: Modality, draft: Draft, facts: Facts, is_indexed: Callable[[Words], bool] = lambda words: False
    ) -> None:
        self._modality, self._draft, self._facts, self._is_indexed = modality, draft, facts, is_indexed
        self._start, self._authored = len(draft.words), draft.authored
        self._reassurance = Reassurance(modality, draft, facts)
        self._admitted: dict[Words, Words] = {}

    def admit(self, proposed: Words) -> Words:
        """As many of the proposed words as are safe, with this study's sides and numbers in place of another's.

        They follow the draft's finished words, so the first must complete the letters typed, if there are any.
        """
        if proposed not in self._admitted:
            self._admitted[proposed] = self._admit(proposed)
        return self._admitted[proposed]

    def admit_whole(self, proposed: Words) -> Words:
        """The whole rest of a sentence, with blanks for what is not known; or nothing, if blanks cannot mend it."""
        sentence, kept = self._with_known_details(self._draft.words + proposed), list(self._draft.words)
        unfounded = {
            place
            for claim in claims(self._modality, sentence)
            if claim.present and claim.last - claim.first <= 1 and self._is_unfounded(claim, sentence)
            for place in (claim.first, claim.last)
        }
        for place in range(self._start, len(sentence)):
            if place < self._authored or not (place in unfounded or self._is_invented(sentence, place)):
                kept.append(sentence[place])
            elif not self._can_go(sentence, place):
                blank = FINDING_BLANK if place in unfounded else self._blank_for(sentence[place])
                if not blank or is_denied(sentence, place) or (blank != NUMBER_BLANK and _calls_it_normal(sentence)):
                    return ()
                kept += [blank] * (kept[-1:] != [blank])
        rest = with_articles_agreeing(tuple(kept), self._authored)[self._start :]
        admitted = self._admit(rest, whole=True)
        return admitted if len(admitted) == len(rest) else ()

    def is_contradicted(self, proposed: Words) -> bool:
        made = self._claims(self._draft.words + proposed)
        return any(claim.contradicts(other) for claim in made for other in self._facts.held)

    def _admit(self, proposed: Words, *, whole: bool = False) -> Words:
        if not self._keeps_the_letters(proposed):
            return ()
        sentence = self._with_known_details(self._draft.words + proposed)
        if self._draft.is_inside:  # More than the word at the caret could change what the rest of the sentence says.
            sentence = sentence[: self._authored]
        # Cutting a sentence can take away what justified an earlier word, so check what is left again.
        while len(sentence) > self._start and (first := next(cuts := self._faults(sentence), None)) is not None:
            sentence = () if whole else sentence[: max(self._start, min([first, *cuts]))]
        places = range(self._start, len(sentence))
        return tuple(
            self._number_at(sentence, place) if sentence[place] == NUMBER else sentence[place] for place in places
        )

    def _keeps_the_letters(self, proposed: Words) -> bool:
        letters, denials = self._draft.letters, listed("guards", "wording", "denials")
        if letters in denials and not (denies(proposed[:1]) or _calls_it_normal(proposed[:1])):
            return False
        return bool(proposed) and proposed[0].startswith(letters)

    def _with_known_details(self, sentence: Words) -> Words:
        # The side goes first, because it tells which of two findings the other details belong to.
        places = [place for place in range(self._authored, len(sentence)) if sentence[place] in choices()]
        for place in sorted(places, key=lambda place: not sides_in(sentence, range(place, place + 1))):
            if not is_harmless(sentence, place):
                word = sentence[place]
                others = self._descriptions((*sentence[:place], GAP, *sentence[place + 1 :]), place)
                known = {
                    answer for one in others if one.findings for answer in one.details.intersection(choices()[word])
                }
                if len(known) == 1 and word not in known:
                    edited = (*sentence[:place], known.pop(), *sentence[place + 1 :])
                    sentence = with_articles_agreeing(edited, self._authored)
        return sentence

    def _blank_for(self, word: str) -> str:
        """On a film, "central" is not one of the scalp's regions."""
        is_of_the_scalp = word in listed("guards", "choices", "scalp")
        return DESCRIPTION_BLANK if is_of_the_scalp and self._modality == Modality.XRAY else blank_for(word)

    def _can_go(self, sentence: Words, place: int) -> bool:
        """An adjective just before a finding's name can be left out, as can the last word of "clear bilaterally"."""
        word, before = sentence[place], ("", *sentence)[place]
        if word == "bilaterally" and before in listed("guards", "wording", "calling_normal"):
            return True
        if word in listed("guards", "qualifiers", "severity") and is_denied(sentence, place):  # "No large effusion".
            return any(claim.named and claim.first == place + 1 for claim in claims(self._modality, sentence))
        is_adjective = kind_of(word) is Kind.DESCRIPTIVE or word in listed("guards", "wording", "omissible")
        name = place + 1 + any(kind_of(one) is Kind.QUALIFIER for one in sentence[place + 1 : place + 2])
        leads_a_name = any(claim.named and claim.first == name for claim in claims(self._modality, sentence))
        return is_adjective and leads_a_name and before not in (",", "and", "or")

    def _faults(self, sentence: Words) -> Iterator[int]:
        """Each place at which the sentence must be cut."""
        for place in range(self._start, len(sentence)):
            if self._is_invented(sentence, place):
                yield uninviting(sentence, place, self._authored)
                break
        yield from self._unsafe_claims(sentence)
        lead, endings = open_denial(self._modality, sentence) if len(sentence) > self._authored else (0, [])
        if endings and all([*self._unsafe_claims(one), *self._reassurance.cuts(one)] for one in endings):
            yield uninviting(sentence, max(lead, self._authored), self._authored)
        yield from self._confirms_what_was_denied(sentence)
        yield from self._reassurance.cuts(sentence)

    def _is_invented(self, sentence: Words, place: int) -> bool:
        word = sentence[place]
        if word == NUMBER:
            return not self._number_at(sentence, place)
        if plain(word) in (GAP, NUMBER):
            return not BLANK.fullmatch(word)  # A blank in an indexed sentence is a gap, so this one is ours.
        if word == self._draft.letters and place == self._start:
            return False
        if word in self._facts.terms or is_harmless(sentence, place):
            return False
        if kind_of(word) is Kind.PLAIN:
            return word in listed("guards", "wording", "vague_findings") and self._is_a_bare_finding(sentence, place)
        unbegun = unbegun_parts(word, self._draft.letters if place < self._authored else "")
        stating = {part for part in unbegun if self._states_a_fact(part, sentence, place)}
        if not stating:
            return False
        needs_a_finding = any(kind_of(part) in (Kind.QUALIFIER, Kind.NEVER_UNPROMPTED) for part in stating)
        known = (one for one in self._descriptions(sentence, place) if one.findings or not needs_a_finding)
        return not any(stating <= one.details for one in known)

    def _is_a_bare_finding(self, sentence: Words, place: int) -> bool:
        """Each word of "there are endplate changes" is harmless, but together they state a finding."""
        is_led = any(kind_of(word) not in (Kind.PLAIN, Kind.ANATOMY) for word in sentence[:place])
        is_judged = is_denied(sentence, place) or self._names_a_finding(sentence, place)
        return place >= self._authored and not (is_led or is_judged)

    def _states_a_fact(self, part: str, sentence: Words, place: int) -> bool:
        """Any word does that is not known to be harmless where it stands."""
        kind = kind_of(part)
        if kind in (Kind.PLAIN, Kind.QUALIFIER, Kind.NEVER_UNPROMPTED):
            return kind is not Kind.PLAIN
        if self._names_a_finding(sentence, place) or is_denied(sentence, place):
            return False
        if kind is Kind.ANATOMY:
            devices = listed("guards", "never_unprompted", "device") | listed("guards", "wording", "placed")
            located = described_at(self._modality, sentence, place)[0] - routine_findings(self._modality)
            return bool(located) or not devices.isdisjoint(sentence[:place])
        return kind is Kind.DESCRIPTIVE or not self._is_recalled(sentence, place)

    def _names_a_finding(self, sentence: Words, place: int) -> bool:
        """Such words are judged as claims."""
        return any(place in (one.first, one.last) for one in claims(self._modality, sentence))

    def _is_recalled(self, sentence: Words, place: int) -> bool:
        """Whether the author has called up an indexed sentence by a word that is particular to it."""
        is_particular = any(
            kind_of(sentence[typed]) is Kind.UNLISTED and not self._names_a_finding(sentence, typed)
            for typed in range(self._authored)
        )
        return is_particular and self._is_indexed(sentence[: place + 1])

    def _number_at(self, sentence: Words, place: int) -> str:
        unit, leading = sentence[place + 1 : place + 2], sentence[max(0, place - 2) : place]
        values = {
            amount.value
            for one in self._descriptions(sentence, place)
            for amount in one.amounts
            if one.findings and (amount.unit,) == unit and (not amount.after or amount.after.intersection(leading))
        }
        in_a_range = NUMBER in leading or NUMBER_BLANK in leading
        return values.pop() if len(values) == 1 and not in_a_range else ""

    def _descriptions(self, sentence: Words, place: int) -> list[Description]:
        """What is known of the finding that the word at `place` describes, on the side that the sentence gives it."""
        if not self._facts.described:
            return []
        findings, clause = described_at(self._modality, sentence, place)
        needed = sides_in(sentence, clause) | listed("guards", "wording", "different").intersection(sentence[:place])
        return [one for one in self._facts.described if findings == one.findings and needed <= one.details]

    def _unsafe_claims(self, sentence: Words) -> Iterator[int]:
        authored = sentence[: self._authored]
        already_made = self._claims(authored if authored[-1:] == (self._draft.letters,) else self._draft.words)
        is_denying = denies(authored) or _calls_it_normal(authored)
        made = self._claims(sentence)
        for claim in made:
            if claim in already_made:
                continue
            if claim.present:
                unfounded = self._is_unfounded(claim, sentence)
            else:
                unfounded = claim.finding in self._facts.unsettled and not (claim.last < len(authored) or is_denying)
                unfounded = unfounded or self._denies_a_lookalike(claim, made)
            earlier = (other for other in made if other.last < claim.last or other in already_made)
            if unfounded or any(map(claim.contradicts, (*self._held.get(claim.finding, ()), *earlier))):
                yield uninviting(sentence, self._cut_for(claim, sentence), self._authored)
            elif not (claim.present or is_denying or claim.first < len(authored)) and self._is_unassessed(claim):
                yield self._cut_for(claim, sentence)

    def _confirms_what_was_denied(self, sentence: Words) -> Iterator[int]:
        """An author who names a finding that the draft has denied may be about to deny it again."""
        confirming = listed("guards", "wording", "confirming") | listed("guards", "plain", "normal")
        for claim in claims(self._modality, sentence):
            if claim.present and any(map(claim.contradicts, self._held.get(claim.finding, ()))):
                after = range(max(self._authored, claim.last), len(sentence))
                yield from (place for place in after if sentence[place] in confirming)

    def _is_unfounded(self, assertion: Claim, sentence: Words) -> bool:
        begun = asserted_in(self._modality, sentence[: self._authored])
        is_expected = assertion.finding in begun | routine_findings(self._modality) or self._facts.supports(assertion)
        is_ours = assertion.last >= self._authored
        return assertion.named and (not is_expected or (is_ours and self._is_resized(assertion, sentence)))

    def _is_resized(self, assertion: Claim, sentence: Words) -> bool:
        """After a large effusion, an author who types "small" is speaking of something else."""
        given = sizes_in(sentence[clause_around(sentence, assertion.last).start : assertion.first])
        known = sizes_in(word for one in self._descriptions(sentence, assertion.last) for word in one.details)
        return bool(given and known and given.isdisjoint(known))

    def _denies_a_lookalike(self, denial: Claim, made: tuple[Claim, ...]) -> bool:
        """An opacity may be a consolidation. What no rule can read may even belie "no acute disease"."""
        possible = (*self._facts.possible, *lookalikes(self._modality, made))
        denied = (one for one in possible if denial.contradicts(one) and (denial.named or not one.named))
        return denial.last >= self._authored and any(denied)

    def _is_unassessed(self, denial: Claim) -> bool:
        """Nobody has looked for this finding, so the author must be the one to bring it up."""
        is_the_rest = denial.partial and denial.finding in self._held
        needing_a_look = (*ANCHORS[self._modality], *(abnormal_findings(self._modality) if denial.named else ()))
        return denial.finding in needing_a_look and denial.finding not in self._facts.cleared and not is_the_rest

    def _cut_for(self, claim: Claim, sentence: Words) -> int:
        """Half a term, or "no acute cardiopulmonary", would invite the word that was cut, so all of it goes."""
        so_far = {(one.finding, one.present) for one in self._claims(sentence[: claim.last + 1])}
        if claim.last < self._start or (claim.finding, claim.present) not in so_far:  # Later words decide it.
            return len(sentence) - 1
        is_one_term = claim.first > self._start and claim.last - claim.first == 1
        return claim.first if is_one_term or denies(sentence[claim.first : claim.first + 1]) else claim.last

    def _claims(self, words: Words) -> tuple[Claim, ...]:
        return (*claims(self._modality, words), *word_claims(words, self._facts.terms))

    @cached_property
    def _held(self) -> dict[str, list[Claim]]:
        held: dict[str, list[Claim]] = {}
        for claim in self._facts.held:
            held.setdefault(claim.finding, []).append(claim)
        return held


def _calls_it_normal(words: Words) -> bool:
    return not listed("guards", "wording", "also_denying").isdisjoint(words)
