"""The one check that every suggestion passes: it may save typing, but it may not invent a fact."""

from collections.abc import Iterator
from functools import cache

from ml.clara.datafiles import listed, rules
from ml.clara.draft import Draft
from ml.clara.facts import Description, Facts, described_at, is_qualifier
from ml.clara.findings import Claim, claims, routine_findings, sides_in, word_claims
from ml.clara.words import GAP, NUMBER, Words, parts, plain
from ml.language.negation import context_of
from ml.studies import Modality

_WORDS_A_DENIAL_CAN_TURN = 8


class Guard:
    def __init__(self, modality: Modality, draft: Draft, facts: Facts) -> None:
        self._modality, self._draft, self._facts = modality, draft, facts
        self._start = len(draft.words)

    def admit(self, proposed: Words) -> Words:
        """As many of the proposed words as are safe, with known numbers filled in.

        They follow the draft's finished words, so the first must complete the letters typed, if there are any.
        """
        if not proposed or not self._keeps_the_letters(proposed[0]):
            return ()
        sentence = self._draft.words + proposed
        # Cutting a sentence can take away what justified an earlier word, so check what is left again.
        while len(sentence) > self._start and (cuts := list(self._faults(sentence))):
            sentence = sentence[: max(self._start, min(cuts))]
            # Left at the end, a denial would invite the very word that was cut.
            is_ours = len(sentence) > self._start + bool(self._draft.letters)
            if is_ours and (_denies(sentence[-1:]) or sentence[-1] in listed("guards", "wording", "inviting")):
                sentence = sentence[:-1]
        places = range(self._start, len(sentence))
        return tuple(
            self._number_at(sentence, place) if sentence[place] == NUMBER else sentence[place] for place in places
        )

    def is_contradicted(self, proposed: Words) -> bool:
        made = self._claims(self._draft.words + proposed)
        return any(claim.contradicts(other) for claim in made for other in self._facts.held)

    def _keeps_the_letters(self, word: str) -> bool:
        letters, denials = self._draft.letters, listed("guards", "wording", "denials")
        if letters in denials and word not in denials | listed("guards", "wording", "also_denying"):
            return False
        return word.startswith(letters)

    def _faults(self, sentence: Words) -> Iterator[int]:
        """Each place at which the sentence must be cut."""
        authored = sentence[: self._start + bool(self._draft.letters)]
        yield from (place for place in range(self._start, len(sentence)) if self._is_invented(sentence, place))
        yield from self._unsafe_claims(sentence, authored)
        if self._turns_a_denial(sentence, authored):
            yield len(sentence) - 1

    def _is_invented(self, sentence: Words, place: int) -> bool:
        word = sentence[place]
        if word == NUMBER:
            return not self._number_at(sentence, place)
        if plain(word) in (GAP, NUMBER):
            return True
        begun = len(parts(self._draft.letters.rstrip("-/"))) if self._draft.letters and place == self._start else 0
        unprompted = parts(word)[begun:]
        stating = {part for part in unprompted if is_qualifier(part) or _is_never_unprompted(part)}
        if not stating or word in self._facts.terms or _is_harmless(sentence, place):
            return False
        return not any(stating <= one.qualifiers for one in self._descriptions(sentence, place))

    def _number_at(self, sentence: Words, place: int) -> str:
        unit = sentence[place + 1 : place + 2]
        values = {value for one in self._descriptions(sentence, place) for its, value in one.numbers if (its,) == unit}
        in_a_range = sentence[max(0, place - 2) : place].count(NUMBER)
        return values.pop() if len(values) == 1 and not in_a_range else ""

    def _descriptions(self, sentence: Words, place: int) -> list[Description]:
        """What is known of the finding that the word at `place` describes, on the side that the sentence gives it."""
        findings, clause = described_at(self._modality, sentence, place)
        sides = sides_in(sentence, clause)
        return [
            one for one in self._facts.described if findings and findings <= one.findings and sides <= one.qualifiers
        ]

    def _unsafe_claims(self, sentence: Words, authored: Words) -> Iterator[int]:
        typed = authored if authored[-1:] == (self._draft.letters,) else self._draft.words
        already_made = self._claims(typed)
        begun = {claim.finding for claim in claims(self._modality, authored) if claim.present}
        begun |= routine_findings(self._modality)
        calls_it_normal = not listed("guards", "wording", "also_denying").isdisjoint(authored)
        made = self._claims(sentence)
        for claim in made:
            if claim in already_made:
                continue
            if claim.present:
                unfounded = claim.named and claim.finding not in begun and not self._facts.supports(claim)
            else:
                overruled = claim.last < len(authored) or _denies(authored) or calls_it_normal
                unfounded = claim.finding in self._facts.unsettled and not overruled
            earlier = (other for other in made if other.last < claim.last or other in already_made)
            if unfounded or any(map(claim.contradicts, (*self._facts.held, *earlier))):
                yield self._cut_for(claim, sentence)

    def _cut_for(self, claim: Claim, sentence: Words) -> int:
        """Half a term, or "no acute cardiopulmonary", would invite the word that was cut, so all of it goes."""
        so_far = {(one.finding, one.present) for one in self._claims(sentence[: claim.last + 1])}
        if claim.last < self._start or (claim.finding, claim.present) not in so_far:  # Later words decide it.
            return len(sentence) - 1
        is_one_term = claim.first > self._start and claim.last - claim.first == 1
        return claim.first if is_one_term or _denies(sentence[claim.first : claim.first + 1]) else claim.last

    def _claims(self, words: Words) -> tuple[Claim, ...]:
        return (*claims(self._modality, words), *word_claims(words, self._facts.terms))

    def _turns_a_denial(self, sentence: Words, authored: Words) -> bool:
        """Whether the suggestion makes a typed word denied, or no longer so. The author may begin a denial."""
        before, after = " ".join(authored), " ".join(sentence)
        for place in range(max(0, len(authored) - _WORDS_A_DENIAL_CAN_TURN), len(authored)):
            end = len(" ".join(authored[: place + 1]))
            was, now = (context_of(text, end - len(authored[place]), end).negated for text in (before, after))
            if was != now and (was or not _denies(authored)):
                return True
        return False


def _denies(words: Words) -> bool:
    return not listed("guards", "wording", "denials").isdisjoint(words)


def _is_harmless(sentence: Words, place: int) -> bool:
    phrases = (tuple(phrase.split()) for phrase in rules("guards")["wording"]["harmless"])
    starts = ((phrase, place - phrase.index(sentence[place])) for phrase in phrases if sentence[place] in phrase)
    return any(start >= 0 and sentence[start : start + len(phrase)] == phrase for phrase, start in starts)


def _is_never_unprompted(part: str) -> bool:
    return part in _never_unprompted() or part.endswith(tuple(listed("guards", "wording", "procedure_endings")))


@cache
def _never_unprompted() -> frozenset[str]:
    return frozenset(" ".join(rules("guards")["never_unprompted"].values()).split())
