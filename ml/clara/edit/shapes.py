"""What the network in torch and its inference in numpy agree on."""

from ml.clara.words import Words, matching

WORD_SIZE, STUDY_SIZE, STATE_SIZE, PROTOTYPE_SIZE = 160, 48, 352, 64
PROTOTYPE_WORDS = 28
WORD_SCALE = 3  # The word vectors also score the output, which keeps them too small for an input.


def alignment(prototype: Words, words: Words) -> list[int]:
    """For each word of the prototype, how well what precedes it matches the end of `words`."""
    return [matching(prototype, place, words) for place in range(min(len(prototype), PROTOTYPE_WORDS))]
