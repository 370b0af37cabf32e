"""Excel's "CSV (Macintosh)" and "CSV (MS-DOS)" pass for Windows-1252, and what gives them away is how they read."""

import re

GARBLED = re.compile(
    r"""
      [A-Za-z] [€‚„†‡ˆ‰‹›˜¡¢£¤¥§¯¾¿] [A-Za-z]  # Gonz‡lez, Mu¤oz
    | [A-Za-z] [ŽŠŒŸ”] [a-z]                   # MŸller, M”ller
    | [a-z] [‚ŽŠŒŸˆ¤‰]                         # JosŽ, Jos‚
    | [BDFGHJLMNRSTWbdfghjmtw] š               # Bjšrn, but not Hašek
    | [A-Za-z]ƒ | ƒ[A-Za-z] | o‘               # ƒmile, Zo‘
    | [A-Za-z] Õ [A-Z]? [a-z]                  # OÕBrien
    | (?<![\w)\]]) [²³] \ ? \d                 # ≤ 5 and ≥ 5 from a Mac
    | [¡ø] [CF] \b                             # °C
    | \b æ (?:g|mol|I?U) / | /æ[Ll] \b         # µg/L and /µL from MS-DOS
    | \A [^\r\n]* \r (?!\n)                    # Only the Macintosh format ends its lines so.
    """,
    re.VERBOSE,
)
ACCENTED = re.compile(r"[A-Za-z][à-öø-ÿ]")
ACCENTS_PER_STRAY_SIGN = 4  # With more than this, the signs were typed or pasted so.


def is_garbled(text: str) -> bool:
    """Of text that was read as Windows-1252."""
    return ACCENTS_PER_STRAY_SIGN * len(GARBLED.findall(text)) > len(ACCENTED.findall(text))
