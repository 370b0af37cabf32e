"""Text with the letters that `re.IGNORECASE` takes for ASCII, though `str.lower` does not."""

from hypothesis import strategies as st

_LOOK_ALIKES = {"i": "ı", "I": "İ", "s": "ſ", "k": "\u212a"}


def with_look_alikes(text: str) -> st.SearchStrategy[str]:
    letters = (st.sampled_from([letter, _LOOK_ALIKES.get(letter, letter)]) for letter in text)
    return st.tuples(*letters).map("".join)
