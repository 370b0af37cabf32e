"""Excel's "CSV (Macintosh)" and "CSV (MS-DOS)" pass for Windows-1252, and what gives them away is how they read."""

import re

GARBLED = re.compile(
    r"""
      [A-Za-z] [€‚„†‡ˆ‰‹›˜¡¢£¤¥§¯¾¿]+ [A-Za-z]  # Gonz‡lez, Mu¤oz
    | [A-Za-z] [ŽŠŒŸ”] [a-z]                    # MŸller, M”ller
    | [a-z] [‚ŽŠŒŸˆ¤‰]                          # JosŽ, Jos‚
    | [BDFGHJLMNRSTWbdfghjmtw] š                # Bjšrn, but not Hašek
    | [A-Za-z]ƒ | ƒ[A-Za-z] | o‘                # ƒmile, Zo‘
    | [A-Za-zœ] [’–—\xa0] [a-z]{0,4} [aeo]z \b  # L—pez, Mu–oz, but not dose–response
    | [A-Z][a-z]{1,9} (?:’a|–a|—n) \b           # Garc’a, Pe–a, Ram—n
    | [A-Za-z] Õ [A-Z]? [a-z]                   # OÕBrien
    | [,;|\t"] [²³] \ ? \d                      # A result of ≤ 5 or ≥ 5
    | [¡ø] [CF] \b                              # °C
    | \b æ (?:g|mol|I?U) / | /æ[Ll] \b          # µg/L and /µL
    | \A [^\r\n]* \r (?!\n)                     # Only the Macintosh format ends its lines so.
    """,
    re.VERBOSE,
)
ACCENTED = re.compile(r"[A-Za-z][à-öø-ÿ]")
ACCENTS_PER_STRAY_SIGN = 4  # With more than this, the signs were typed or pasted so.


def is_garbled(text: str) -> bool:
    """Of text that was read as Windows-1252."""
    return ACCENTS_PER_STRAY_SIGN * len(GARBLED.findall(text)) > len(ACCENTED.findall(text))
