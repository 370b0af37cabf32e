from dataclasses import asdict

import pytest

from benchmarks.negation import examples
from ml.language.negation import context_of

CASES = """
Negated
No [rash] or itching.                                        | negated
There is no jaundice, ascites, or [splenomegaly].            | negated
Abdomen: no [guarding].                                      | negated
Denies: nausea, [vomiting].                                  | negated
She doesn't have [asthma].                                   | negated
The swab was negative for [influenza].                       | negated
[Meningitis] was ruled out.                                  | negated
[Syphilis], HIV and gonorrhoea were negative.                | negated
[Pneumothorax] is not seen.                                  | negated
[Smoking]: never                                             | negated
A non-[diabetic] man.                                        | negated
He is not taking his [insulin].                              | negated
No findings suggestive of [fracture].                        | negated
+cough, -[fever]                                             | negated
Workup for [lupus] was negative.                             | negated
[Spindles] were not captured.                                | negated
No history of [gout].                                        | negated historical

Where a denial stops
No fever but has a [cough].                                  |
No fever, reports [headache].                                |
No fracture, small left [effusion].                          |
No fracture, [scoliosis] is present.                         |
No cause for the [anaemia] was found.                        |
No change in the [nodule].                                   |
[Cough] without sputum.                                      |
[Cellulitis] with negative cultures.                         |
Gram-negative [sepsis].                                      |
Triple negative [breast cancer].                             |
He has gout (no tophi) and [psoriasis].                      |
Not responding to treatment for [pneumonia].                 |
[Asthma], HIV negative.                                      |
Smoking: no, [alcohol]: yes.                                 |
No complaints other than [insomnia].                         |
No tablets for his [gout].                                   |
No energy, [insomnia].                                       |
He cannot stop [vomiting].                                   |

Where a denial is unsure
No bruising on [warfarin].                                   | negated uncertain
Never treated for [glaucoma].                                | negated uncertain
No [fever] until last night.                                 | negated uncertain
No evidence for [pneumonia].                                 | negated
Not yet on [dialysis].                                       | negated

Uncertain
She is worried about [lupus].                                | uncertain
Paracetamol prn [fever].                                     | uncertain
Possible [appendicitis].                                     | uncertain
[Abscess] cannot be excluded.                                | uncertain
[Abscess] has not been ruled out.                            | uncertain
Admitted to rule out [sepsis].                               | uncertain
?[Gout]                                                      | uncertain
No effusion, possible [pneumonia].                           | uncertain

Time
History of [migraine] and eczema.                            | historical
A three-day history of [diarrhoea].                          |
History of gout, presents with [fever].                      |
History of atrial fibrillation on [warfarin].                |
The [rash] has resolved.                                     | historical ended
Interval resolution of the [pneumothorax].                   | historical ended
Partial interval resolution of the [pneumothorax].           |
Near-complete interval resolution of the [effusion].         |
The [effusion] has cleared, but only partly.                 | historical ended uncertain
The [pneumothorax] has resolved with a small residual.       | historical ended uncertain
The [pneumothorax] has resolved with no residual.            | historical ended
The [pneumonia] probably resolved.                           | historical ended uncertain
She stopped [warfarin] nearly two years ago.                 | historical ended
Status post biopsy, small left [pneumothorax].               |
Status post CABG, small bowel resection, [hernia repair].    | historical
She stopped [metformin].                                     | historical ended
Stopped metformin and started [insulin].                     |

Who
Her sister has [lupus].                                      | family
[Glaucoma] in his mother.                                    | family
Her mother reports that she has a [fever].                   |
Brought in by his wife with [confusion].                     |
Father had gout but the patient has [psoriasis].             |
She lives with her son, who has [asthma].                    | family
No family history of [epilepsy].                             | negated family

Not yet so
Return if [fever] develops.                                  | hypothetical
Scheduled for [colectomy].                                   | hypothetical
Heparin for [thrombosis] prophylaxis.                        | hypothetical
At risk of [falls].                                          | hypothetical
"""


@pytest.mark.parametrize("case", [line for line in CASES.splitlines() if "|" in line])
def test_context_is_read_as_a_clinician_would(case):
    marked, expected = case.split("|")
    sentence = marked.strip().replace("[", "").replace("]", "")
    context = context_of(sentence, marked.index("["), marked.index("]") - 1)
    assert {quality for quality, holds in asdict(context).items() if holds} == set(expected.split())


def test_real_sentences_are_seldom_wrongly_negated_or_affirmed(public_data):
    rows = list(examples(public_data / "parses" / "negation.tsv", "development"))
    right = [context_of(sentence, start, end).negated == labels["negated"] for sentence, start, end, labels in rows]
    assert sum(right) / len(right) > 0.98
