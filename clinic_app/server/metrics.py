"""What this process counts for Prometheus. A label never holds anything that a user typed."""

from prometheus_client import Counter, Histogram

REQUESTS = Counter("cohortscribe_requests", "Requests answered.", ["route", "method", "status"])
REQUEST_SECONDS = Histogram(
    "cohortscribe_request_seconds",
    "Time until a response begins.",
    ["route"],
    buckets=(0.01, 0.025, 0.05, 0.1, 0.2, 0.5, 1, 2.5, 10, 60),
)
SUGGESTION_SECONDS = Histogram(
    "cohortscribe_suggestion_seconds",
    "Time to work out the answer to a key press, with any wait behind other typists.",
    buckets=(0.002, 0.005, 0.01, 0.02, 0.05, 0.1, 0.25, 1),
)
