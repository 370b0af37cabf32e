"""The one error that users are shown."""


class BadInput(ValueError):
    """Input that cannot be used. The message names the cause and the fix, and holds no patient data."""
