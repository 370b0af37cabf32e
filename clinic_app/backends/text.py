"""PostgreSQL cannot store NUL, which turns up in padded headers and damaged exports."""


def storable(text: str) -> str:
    """It is replaced rather than dropped, so that the characters on either side never join into another value."""
    return text.replace("\0", "\N{REPLACEMENT CHARACTER}")
