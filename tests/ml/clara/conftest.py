import shutil

import pytest

from ml.clara.completion import Session
from ml.clara.prototypes import PrototypeIndex
from ml.clara.reports import Request, Section
from ml.studies import Modality


@pytest.fixture(scope="session")
def new_clinic(tmp_path_factory):
    """Each modality's index with the starter sentences alone. Tests must not write to it."""
    folder = tmp_path_factory.mktemp("starters")
    indexes = {modality: PrototypeIndex(folder, modality) for modality in Modality}
    for index in indexes.values():
        index.add([])
    yield indexes
    for index in indexes.values():
        index.close()


@pytest.fixture
def index(new_clinic, tmp_path):
    shutil.copytree(new_clinic[Modality.XRAY].folder, tmp_path / Modality.XRAY)
    index = PrototypeIndex(tmp_path, Modality.XRAY)
    yield index
    index.close()


@pytest.fixture(scope="session")
def suggest():
    """`suggest(index, text, anchors=...)` is what an editor shows once its candidates have arrived."""

    def first_suggestion(index, text, *, session=None, section=Section.FINDINGS, **fields):
        session, request = session or Session(index.modality), Request(section, text, **fields)
        session.fetch(request, index.search)
        return session.suggest(request)

    return first_suggestion
