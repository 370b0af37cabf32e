import subprocess

import pytest


@pytest.fixture(scope="session")
def certificate(tmp_path_factory):
    """The paths of a self-signed certificate for clinic.example, and of its key."""
    folder = tmp_path_factory.mktemp("tls")
    command = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -out cert.pem -keyout key.pem"
    names = "-subj /CN=clinic.example -addext subjectAltName=DNS:clinic.example"
    subprocess.run(f"{command} {names}".split(), cwd=folder, check=True, capture_output=True)
    return str(folder / "cert.pem"), str(folder / "key.pem")
