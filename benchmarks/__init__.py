"""Benchmarks invent patients, so they must not reach the clinic that this shell may be set up for."""

import os

if not os.environ.get("COHORTSCRIBE_THROWAWAY_SERVICES"):
    for _variable in ("DATABASE_URL", "REDIS_URL", "COHORTSCRIBE_STORAGE"):
        os.environ.pop(_variable, None)
