import pytest
from django.core.management import CommandError, call_command

from clinic_app.server.checks import safe_beyond_loopback


@pytest.fixture
def behind_a_proxy(settings):
    settings.IS_PUBLIC, settings.SHARED_SECRET_KEY = True, "shared"
    settings.PUBLIC_ORIGINS = ["https://clinic.example", "https://10.0.0.9:8443", "https://[fd00::9]"]
    settings.TRUSTED_PROXIES = ["10.0.0.5", "10.0.1.0/28", "fd00::5"]
    return settings


def problems():
    return [error.id.removeprefix("cohortscribe.") for error in safe_beyond_loopback()]


@pytest.mark.parametrize(
    ("setting", "value", "expected"),
    [
        ("METRICS_TOKEN", "", []),
        ("METRICS_TOKEN", "metrics", ["metrics_token"]),
        ("PUBLIC_ORIGINS", [], ["address"]),
        ("PUBLIC_ORIGINS", ["http://clinic.example"], ["address"]),
        ("PUBLIC_ORIGINS", ["https://clinic.example/trials"], ["address"]),
        ("PUBLIC_ORIGINS", ["https://*"], ["address"]),
        ("PUBLIC_ORIGINS", ["https://.example"], ["address"]),
        ("TRUSTED_PROXIES", [], ["tls"]),
        ("TRUSTED_PROXIES", ["*"], ["proxy"]),
        ("TRUSTED_PROXIES", ["0.0.0.0/0"], ["proxy"]),
        ("TRUSTED_PROXIES", ["proxy.example"], ["proxy"]),
        ("TLS_CERTIFICATE", "missing.pem", ["tls"]),
    ],
)
def test_an_unsafe_setting_is_named(behind_a_proxy, setting, value, expected):
    setattr(behind_a_proxy, setting, value)
    assert problems() == expected


def test_a_certificate_needs_its_own_key(behind_a_proxy, certificate):
    behind_a_proxy.TLS_CERTIFICATE, behind_a_proxy.TLS_KEY = certificate
    assert problems() == []
    behind_a_proxy.TLS_KEY, behind_a_proxy.TLS_CERTIFICATE = certificate
    assert problems() == ["tls"]


def test_servers_that_share_a_database_must_share_a_secret_key(behind_a_proxy):
    behind_a_proxy.DATABASE_URL, behind_a_proxy.SHARED_SECRET_KEY = "postgresql:///clinic", ""
    assert problems() == ["secret_key"]


def test_serve_refuses_to_go_beyond_loopback_unencrypted():
    with pytest.raises(CommandError, match="needs TLS"):
        call_command("serve", "--host", "0.0.0.0")


def test_serve_refuses_debug_pages_in_public(behind_a_proxy):
    behind_a_proxy.DEBUG = True
    with pytest.raises(CommandError, match="DEBUG"):
        call_command("serve")
