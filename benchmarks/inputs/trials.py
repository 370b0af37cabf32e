"""One trial of 25 criteria, and any number of others."""

import re
from dataclasses import replace
from random import Random

from ml.deepenroll.trial import Trial
from ml.language.terminology import terminology
from ml.records import Kind

CRITERIA_EACH = 15
NAMED_TERMS = 600
WORDINGS = ("History of {}", "Severe {}", "{} within 6 months", "{} in the past 2 years")
ELIGIBILITY = """Inclusion Criteria:
* Men or women aged 30 to 80 years
* Type 2 diabetes diagnosed at least 6 months ago
* HbA1c between 7% and 10% within 90 days
* Treated with metformin, with or without a sulfonylurea
* BMI of 25 kg/m2 or more
* Hemoglobin at least 10 g/dL
* Platelets of 100,000/mm3 or more
* Willing to give written consent
Exclusion Criteria:
* Myocardial infarction, stroke or unstable angina in the past 6 months
* eGFR below 45 mL/min
* ALT or AST above 3 x ULN
* Cancer within 5 years, except basal cell carcinoma
* Use of insulin or systemic corticosteroids
* Severe or uncontrolled hypertension
* Pregnant or breastfeeding
* Type 1 diabetes or a history of ketoacidosis
* Heart failure of NYHA class III or IV
* Serum creatinine above 1.5 mg/dL
* Clinically significant liver disease
* Active infection
* History of pancreatitis
* Bariatric surgery within 2 years
* Alcohol or drug abuse in the past year
* Known allergy to metformin
* Treatment with an anticoagulant
"""
TRIAL = Trial("new", "A tablet for type 2 diabetes", ELIGIBILITY, "Adds a second drug to metformin.")


def invented_trials(count: int) -> list[Trial]:
    """A third of the criteria are common ones with other numbers. The rest name terms, the commoner ones more often."""
    random, common = Random(0), re.findall(r"(?m)^\* (.*)", ELIGIBILITY)
    names = [term.name for term in terminology() if term.kind in (Kind.CONDITION, Kind.MEDICATION, Kind.PROCEDURE)]
    names = random.sample(names, NAMED_TERMS)

    def named() -> str:
        return names[int(len(names) * random.random() ** 2)]

    def criterion() -> str:
        text = random.choice(common) if random.random() < 1 / 3 else random.choice(WORDINGS).format(named())
        return re.sub(
            r"(?<=\s)(?<!ype )\d+(?![\d,.])", lambda n: str(round(int(n[0]) * random.uniform(0.8, 1.3))), text
        )

    def trial(number: int) -> Trial:
        condition, barred = named(), (criterion() for _ in range(CRITERIA_EACH - 2))
        text = "\n* ".join([f"Inclusion Criteria:\n* {condition}\n\nExclusion Criteria:", *barred])
        return replace(
            Trial(str(number), f"A study of {condition}", text), minimum_age=f"{random.randint(12, 65)} Years"
        )

    return [trial(number) for number in range(count)]
