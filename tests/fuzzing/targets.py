"""What `benchmarks/fuzz.py` explores at length, and the tests for a moment."""

from tests.fuzzing.files import RECORDS
from tests.fuzzing.texts import CRITERIA, NOTES, QUANTITIES

TARGETS = {"criteria": CRITERIA, "quantities": QUANTITIES, "notes": NOTES, "records": RECORDS}
