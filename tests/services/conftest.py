import pytest
from django.conf import settings


@pytest.fixture(scope="module", autouse=True)
def _only_on_the_services():
    if not settings.SERVICES:
        pytest.skip("It needs PostgreSQL and Redis; run `make test-services`.")
