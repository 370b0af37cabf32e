"""What the tagger says of a token. A sentence is tagged only once the grammar has a question about it."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from ml.deepenroll.tagging.tagger import Tag, Tagged, tagger
from ml.language.terminology import Mention


@dataclass
class Sentence:
    text: str
    mentions: list[Mention]

    @cached_property
    def tagged(self) -> Tagged:
        return tagger().tag(self.text, self.mentions)


class Place(NamedTuple):
    """A token that the grammar made up has no sentence."""

    sentence: Sentence | None = None
    start: int = 0
    end: int = 0

    def tags(self, *labels: str) -> list[Tag]:
        """Those that overlap it."""
        tags = self.sentence.tagged.tags if self.sentence else []
        return [tag for tag in tags if tag.label in labels and self.overlaps(tag)]

    def overlaps(self, tag: Tag) -> bool:
        return tag.start < self.end and self.start < tag.end

    @property
    def is_modifier(self) -> bool:
        return bool(self.tags("Modifier", "Severity", "Stability", "Acuteness"))

    @property
    def use(self) -> str:
        """What a comparison is to its owner: one of `tagging.corpora.USES`, or nothing."""
        return next((tag.detail for tag in self.tags("Eq-Comparison")), "")

    def belongs_to(self, owner: "Place") -> float:
        """The chance that it is about `owner`; an even one where the tagger cannot be asked."""
        if not self.sentence or self.sentence is not owner.sentence:
            return 0.5
        return self.sentence.tagged.belongs(self.end - 1, owner.end - 1)

    def through(self, last: "Place") -> "Place":
        if self.sentence is not last.sentence:
            return self if self.sentence else last
        return Place(self.sentence, min(self.start, last.start), max(self.end, last.end))
