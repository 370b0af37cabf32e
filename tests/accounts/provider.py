"""An OpenID Connect provider on loopback."""

import os
import re
import warnings
from contextlib import contextmanager
from unittest.mock import patch


def without_style_sheets(response):
    """Its pages would have the browser fetch one from the internet."""
    if response.mimetype == "text/html":
        response.set_data(re.sub(rb"<link[^>]*>", b"", response.get_data()))
    return response


@contextmanager
def running_provider():
    """Gives its issuer's address."""
    with warnings.catch_warnings(action="ignore"):
        from oidc_provider_mock import run_server_in_thread

    plain_http = patch.dict(os.environ, AUTHLIB_INSECURE_TRANSPORT="1", NO_PROXY="localhost")
    with plain_http, run_server_in_thread(require_nonce=True) as server:
        server.app.after_request(without_style_sheets)
        yield f"http://localhost:{server.server_port}"
