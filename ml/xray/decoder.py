"""The decoding process. For each request on its input it writes a line of JSON, then the levels and the curve."""

import json
import os
import sys
from pathlib import Path

from PIL import Image

from ml.errors import BadInput
from ml.study_files import is_picture
from ml.xray.film import Film
from ml.xray.pictures import read_picture

DAMAGED = "The image is damaged, cut short or compressed in a way that cannot be read; export it again, uncompressed."


def decode(path: Path) -> Film:
    if is_picture(path):
        return read_picture(path)
    from ml.xray.dicom import read_dicom

    return read_dicom(path)


def serve() -> None:
    Image.MAX_IMAGE_PIXELS = None  # `check_size` is stricter, and says what to do.
    with os.fdopen(os.dup(1), "wb") as replies:
        os.dup2(2, 1)  # Native decoders print their complaints.
        for request in sys.stdin:
            try:
                path, shrunk = json.loads(request)
                film = decode(Path(path)).shrunk() if shrunk else decode(Path(path))
                sizes = {"levels": film.levels.shape, "curve": len(film.curve), "header": film.header.to_json()}
                reply, pixels = vars(film) | sizes, film.levels.tobytes() + film.curve.tobytes()
            except Exception as error:  # Decoders raise every kind, in words that may quote the patient's details.
                reply, pixels = {"error": str(error) if isinstance(error, BadInput) else DAMAGED}, b""
            replies.write(json.dumps(reply).encode() + b"\n" + pixels)
            replies.flush()


if __name__ == "__main__":
    serve()
