"""The worklist's modality goes along from study to study, so that a radiologist is never handed an EEG."""

from clinic_app.accounts.access import SignedInRequest
from clinic_app.reports.models import MODALITIES, Study
from clinic_app.reports.worklist import next_study


def chosen_modality(request: SignedInRequest) -> str:
    return modality if (modality := request.GET.get("modality", "")) in MODALITIES else ""


def carried(request: SignedInRequest) -> str:
    modality = chosen_modality(request)
    return f"?modality={modality}" if modality else ""


def next_url(request: SignedInRequest, study: Study) -> str:
    following = next_study(after=study, modality=chosen_modality(request), by=request.user)
    return following.get_absolute_url() + carried(request) if following else ""
