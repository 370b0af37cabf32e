"""ClinicalTrials.gov API v2 JSON: one study, an array, a page of a search, or any of these on each line."""

import json
import re
from collections.abc import Iterator
from typing import Any

from clinic_app.files.documents import checked_json
from clinic_app.files.sources import Skipped, Source
from clinic_app.trials.formats.registry import registered_trial
from ml.deepenroll.trial import Trial
from ml.errors import BadInput

_NOT_SPACE = re.compile(r"\S")
_SHAPES: dict[type, str] = {dict: "an object", list: "a list", str: "text"}


def read(source: Source) -> Iterator[Trial | Skipped]:
    studies = (study for document in _documents(source) for study in _studies_in(document))
    number = 0
    for number, study in enumerate(studies, start=1):
        try:
            yield trial_from_study(study)
        except BadInput as error:
            yield Skipped(f"{source.name}, study {number}", str(error))
    if not number:
        yield Skipped(str(source.name), "The file holds no studies.")


def trial_from_study(study: Any) -> Trial:
    """One study object of the API. Raises `BadInput` if it is something else."""
    if not isinstance(study, dict) or "protocolSection" not in study:
        raise BadInput("It has no protocolSection, so it is not a ClinicalTrials.gov API v2 study.")
    protocol = _field(study, "protocolSection", dict)
    names, limits = _field(protocol, "identificationModule", dict), _field(protocol, "eligibilityModule", dict)
    conditions = _field(_field(protocol, "conditionsModule", dict), "conditions", list)
    return registered_trial(
        nct_id=_field(names, "nctId", str),
        title=_field(names, "briefTitle", str) or _field(names, "officialTitle", str),
        eligibility=_field(limits, "eligibilityCriteria", str),
        summary=_field(_field(protocol, "descriptionModule", dict), "briefSummary", str),
        conditions=(condition for condition in conditions if isinstance(condition, str)),
        sex=_field(limits, "sex", str),
        minimum_age=_field(limits, "minimumAge", str),
        maximum_age=_field(limits, "maximumAge", str),
    )


def _field(parent: dict[str, Any], name: str, expected: type) -> Any:
    """An absent or null field is empty."""
    value = parent.get(name)
    if value is None:
        return expected()
    if not isinstance(value, expected):
        raise BadInput(f"Its {name} is not {_SHAPES[expected]}. Download it again from ClinicalTrials.gov.")
    # JSON can spell half of a surrogate pair, which no database or tokenizer accepts.
    return value.encode(errors="replace").decode() if isinstance(value, str) else value


def _documents(source: Source) -> Iterator[Any]:
    text, decoder, end = checked_json(source.text()), json.JSONDecoder(), 0
    while start := _NOT_SPACE.search(text, end):
        try:
            document, end = decoder.raw_decode(text, start.start())
        except json.JSONDecodeError as error:
            where = f"line {error.lineno}, column {error.colno}"
            raise BadInput(f"{source.name.name} is not valid JSON at {where}; download it again.") from error
        except (RecursionError, ValueError) as error:
            raise BadInput(
                f"{source.name.name} has nesting or numbers that no study has; download it again."
            ) from error
        yield document


def _studies_in(document: Any) -> list[Any]:
    items = document if isinstance(document, list) else [document]
    pages = (item.get("studies") if isinstance(item, dict) else None for item in items)
    return [
        study for item, page in zip(items, pages, strict=True) for study in (page if isinstance(page, list) else [item])
    ]
