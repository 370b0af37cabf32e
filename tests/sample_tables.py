"""An invented set of files for each kind of table that can be imported, and the reader that it goes to."""

import sqlite3
from contextlib import closing
from dataclasses import replace
from datetime import date
from pathlib import Path
from tempfile import TemporaryDirectory

from clinic_app.management.commands.load_vocabulary import load
from clinic_app.patients.formats import gather, read_records
from clinic_app.reports.formats import read_archive
from clinic_app.reports.formats.manifest import read_manifest
from clinic_app.trials.formats import read_trials
from clinic_app.trials.formats.pairs import read_pairs
from ml.language.site_vocabulary import FILE_NAME

TODAY = date(2026, 6, 1)

SYNTHEA = {
    "patients.csv": """Id,BIRTHDATE,DEATHDATE,FIRST,LAST,GENDER
007,1960-04-25,,Zoë,NA,F
p2,1950-01-02,2025-11-30,René,Müller,M
""",
    "encounters.csv": """Id,START,STOP,PATIENT,ENCOUNTERCLASS,CODE
e1,2020-02-01,2020-02-20,007,inpatient,1
e2,2025-11-03,2025-11-03,p2,emergency,2
""",
    "conditions.csv": """START,STOP,PATIENT,ENCOUNTER,CODE,DESCRIPTION
2019-01-23,,007,e1,13445001,Ménière's disease
2020-02-01,2020-02-20,007,e1,10509002,"Bronchitis, acute"
""",
    "medications.csv": """START,STOP,PATIENT,ENCOUNTER,CODE,DESCRIPTION
2020-02-01,2020-02-14,007,e1,197319,Allopurinol 100 MG Oral Tablet
""",
    "observations.csv": """DATE,PATIENT,ENCOUNTER,CODE,DESCRIPTION,VALUE,UNITS
2026-01-13,007,e1,4548-4,HbA1c,8.1,%
2026-02-03,007,e1,5811-5,Specific gravity,1.025,
2025-11-03,p2,e2,2160-0,Creatinine,1250.5,µmol/L
""",
}
OMOP = {
    "PERSON.csv": """person_id,gender_concept_id,year_of_birth,month_of_birth,person_source_value
1,8532,1960,4,A1042
2,8507,1948,,A77
""",
    "DEATH.csv": "person_id,death_date,death_type_concept_id\n2,2026-02-23,0\n",
    "CONCEPT.csv": """concept_id,concept_name,vocabulary_id,concept_class_id,concept_code
6,Sjögren's syndrome,SNOMED,Clinical Finding,83901003
7,"Sicca syndrome, unspecified",ICD10CM,5-char,M35.00
8,eGFR,LOINC,Lab Test,98979-8
9,metformin,RxNorm,Ingredient,6809
""",
    "VISIT_OCCURRENCE.csv": """visit_occurrence_id,person_id,visit_concept_id,visit_start_date,visit_end_date
5,1,9201,2024-05-06,2024-05-16
""",
    "CONDITION_OCCURRENCE.csv": """person_id,condition_concept_id,condition_start_date,condition_source_concept_id
1,6,2024-05-16,7
2,6,2021-03-04,0
""",
    "DRUG_EXPOSURE.csv": """person_id,drug_concept_id,drug_exposure_start_date,drug_exposure_end_date,days_supply
1,9,2024-05-06,2024-08-14,100
""",
    "MEASUREMENT.csv": """measurement_id,person_id,measurement_concept_id,measurement_date,operator_concept_id,\
value_as_number,range_low
1,1,8,2025-01-02,4172704,60,
2,2,8,2025-01-22,,41.5,59.5
""",
    "OBSERVATION.csv": "person_id,observation_concept_id,observation_date,value_as_concept_id\n1,6,2025-01-22,\n",
    "NOTE.csv": 'note_id,person_id,note_date,note_text\n1,1,2025-01-22,"No asthma; has gout, on allopurinol."\n',
}
MIMIC = {
    "patients.csv": "subject_id,gender,anchor_age,anchor_year,dod\n10,F,91,2150,\n11,M,60,2131,2132-01-28\n",
    "admissions.csv": "subject_id,hadm_id,admittime,dischtime\n10,1,2150-03-01 10:00:00,2150-03-19 12:30:00\n",
    "diagnoses_icd.csv": "subject_id,hadm_id,icd_code,icd_version\n10,1,E8889,9\n10,1,0389,9\n",
    "d_icd_diagnoses.csv": 'icd_code,icd_version,long_title\n0389,9,"Septicemia, unspecified"\n',
    "d_labitems.csv": "itemid,label,fluid\n5,Creatinine,Blood\n",
    "labevents.csv": """labevent_id,subject_id,hadm_id,itemid,charttime,value,valuenum,valueuom
1,10,1,5,2150-03-02 06:00:00,___,1.4,mg/dL
2,10,1,5,2150-03-14 18:45:00,2.25,2.25,mg/dL
""",
    "omr.csv": "subject_id,chartdate,result_name,result_value\n10,2150-03-20,Weight (Lbs),141.5\n",
    "prescriptions.csv": """subject_id,hadm_id,pharmacy_id,starttime,stoptime,drug_type,drug
10,1,1,2150-03-02 08:00:00,2150-03-15 08:00:00,MAIN,Insulin
""",
}
SHEETS = {
    "ward.csv": """MRN,Surname,Sex,DOB,Diagnoses,Current meds,Asthma?,HbA1c (%),BP,Visit date
007,Quist,F,1960-04-25,"Diabetes, type 2; Gout",metformin,no,8.1,150/95,2026-04-03
A2,Núñez,M,1971-02-03,No stroke,none,yes,> 9,,2026-01-15
""",
    "labs.csv": """Patient ID,Test,Result,Units,Ref range,Collected,Status
007,ALT,61.5,U/L,7 - 56,2026-01-05,final
007,HIV antibody,Negative,,,2026-01-25,
A2,TSH,2.125,µU/mL,,2026-01-25,final
""",
}
TRIALS = {
    "studies.csv": """NCT Number,Study Title,Brief Summary,Conditions,Sex,Enrollment,Start Date
NCT90000001,Gout – a diet,"Two diets, compared.",Gout|Obesity,MALE,120,2025-03-14
NCT90000002,Ménière's disease,A drug; or none.,Vertigo,ALL,45,2025-04-01
"""
}
PAIRS = {"pairs.csv": "patient,trial\n007,GOUT-1\nZoë,GOUT-1\n007,NCT90000002\n"}
MANIFEST = {
    "manifest.csv": """file,patient id,name,birth date,sex,study date,view
ward/a.png,007,"Quist, Zoë",1960-04-25,F,2026-01-05,PA
ward/b.png,A2,René Müller,1971-02-03,M,2026-01-25,AP
"""
}
REPORTS = {
    "reports.csv": """id,findings,impression,author,date
R1,"The heart is large, and the hila are normal.",Large heart.,Zoë Lim,2025-03-14
R2,"A 1.5 cm nodule; no effusion.
The ribs are intact.",Nodule – follow up.,René Roy,2025-04-01
"""
}
VOCABULARY = {
    "CONCEPT.csv": """concept_id,concept_name,domain_id,vocabulary_id,concept_class_id,standard_concept,concept_code,\
valid_start_date
1,Ménière's disease,Condition,SNOMED,Clinical Finding,S,13445001,2002-01-31
2,"Ménière's disease, left ear",Condition,ICD10CM,5-char,,H81.02,2007-01-01
3,Diabetes with renal signs,Condition,ICD9CM,4-dig,,250.4,1970-01-01
""",
    "CONCEPT_RELATIONSHIP.csv": "concept_id_1,concept_id_2,relationship_id,invalid_reason\n2,1,Maps to,\n",
}


def records_in(sources):
    people, facts, skipped = gather(read_records(sources, today=TODAY))
    problems = [item.why for item in skipped if getattr(item, "is_problem", True)]
    return people, facts, [why for why in problems if not why.startswith("Its columns were guessed")]


def trials_in(sources):
    return list(read_trials(sources))


def pairs_in(sources):
    return [read_pairs(source, ["007", "Zoë"], ["GOUT-1", "NCT90000002"]) for source in sources]


def listings_in(sources):
    return [replace(listing, manifest=None, row=0) for source in sources for listing in read_manifest(source)]


def reports_in(sources):
    return list(read_archive(sources))


def vocabulary_in(sources):
    with TemporaryDirectory() as folder:
        counts = load(sources, Path(folder))
        with closing(sqlite3.connect(Path(folder, FILE_NAME))) as store:
            return counts, [store.execute(f"SELECT * FROM {table}").fetchall() for table in ("concept", "name", "link")]


KINDS = {
    "synthea": (SYNTHEA, records_in),
    "omop": (OMOP, records_in),
    "mimic": (MIMIC, records_in),
    "sheets": (SHEETS, records_in),
    "trials": (TRIALS, trials_in),
    "pairs": (PAIRS, pairs_in),
    "manifest": (MANIFEST, listings_in),
    "reports": (REPORTS, reports_in),
    "vocabulary": (VOCABULARY, vocabulary_in),
}
