"""Loaded by schemathesis's own command, in `benchmarks/api_fuzz.py`."""

import django
import schemathesis

django.setup()

from tests.fuzzing.clinic import aim  # noqa: E402


@schemathesis.hook
def before_call(context, case, kwargs):
    aim(case)
