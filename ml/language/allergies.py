"""Whether a note names a drug or a substance as something that the patient is allergic to."""

import re

from ml.language.datafiles import any_of, listed, settings
from ml.language.terminology import Mention
from ml.records import Kind

_WORDING = settings("notes")["allergy"]
ALLERGIC_TO = re.compile(rf"\b{any_of(listed(_WORDING['before']))}", re.I)
_ALLERGY_AFTER = re.compile(rf"[ -]{any_of(listed(_WORDING['after']))}\b(?! to)", re.I)
NO_ALLERGIES = re.compile(rf"\b{any_of(listed(_WORDING['none']))}\b(?! to)", re.I)
_NEW_STATEMENT = re.compile(
    r";|\b(?:but|so|takes?|taking|on|given|started|treated|uses|receiv\w+|tolerat\w+|switched)\b", re.I
)


def is_an_allergen(sentence: str, mention: Mention, *, under_a_heading: bool) -> bool:
    if not (mention.meaning(Kind.MEDICATION) or mention.meaning(Kind.ALLERGY)):
        return False
    cues = list(ALLERGIC_TO.finditer(sentence, 0, mention.start))
    listed_from = cues[-1].end() if cues else 0 if under_a_heading else None
    in_list = listed_from is not None and not _NEW_STATEMENT.search(sentence, listed_from, mention.start)
    says_so = "allerg" in sentence[mention.start : mention.end].lower()
    return in_list or says_so or bool(_ALLERGY_AFTER.match(sentence, mention.end))
