"""Uploads and stored files."""

from clinic_app.settings.base import SCRATCH_DIR

MAX_REQUEST_BYTES = 4 * 2**30
DATA_UPLOAD_MAX_NUMBER_FILES = 5000
FILE_UPLOAD_TEMP_DIR = SCRATCH_DIR if SCRATCH_DIR.is_dir() else None
