"""Uploads and stored files."""

from clinic_app.settings.base import SCRATCH_DIR, env, switch

MAX_REQUEST_BYTES = 4 * 2**30
DATA_UPLOAD_MAX_NUMBER_FILES = 5000
FILE_UPLOAD_TEMP_DIR = SCRATCH_DIR if SCRATCH_DIR.is_dir() else None

STORAGE = env.str("COHORTSCRIBE_STORAGE", default="")
CACHE_GIB = env.str("COHORTSCRIBE_CACHE_GIB", default="") or "10"

# These have the names that every S3 client knows them by.
S3_ENDPOINT = env.str("AWS_ENDPOINT_URL", default="")
S3_REGION = env.str("AWS_REGION", default="") or env.str("AWS_DEFAULT_REGION", default="")
S3_ACCESS_KEY = env.str("AWS_ACCESS_KEY_ID", default="")
S3_SECRET_KEY = env.str("AWS_SECRET_ACCESS_KEY", default="")
S3_USES_MACHINE_ROLE = switch("COHORTSCRIBE_S3_MACHINE_ROLE")
