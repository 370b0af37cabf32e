"""What must hold before the clinic is served beyond loopback. `serve` and `check --deploy` run these."""

import re
import ssl
from collections.abc import Iterator
from ipaddress import ip_network
from typing import Any

from django.conf import settings
from django.core.checks import Error

Problems = Iterator[tuple[str, str, str]]  # A name, what is wrong, and the fix.
ORIGIN = re.compile(r"https://([a-z\d][a-z\d.-]*|\[[a-f\d:]+\])(:\d+)?")
SHORTEST_METRICS_TOKEN = 20
MAKE_A_SECRET = "`openssl rand -hex 32` makes one."


def safe_beyond_loopback(**options: Any) -> list[Error]:
    problems = [*_address(), *_encryption(), *_proxies(), *_secrets()]
    return [Error(what, hint=fix, id=f"cohortscribe.{name}") for name, what, fix in problems]


def _address() -> Problems:
    fix = "Set COHORTSCRIBE_URL to the address that users open, with no path, such as https://clinic.example.org."
    if not settings.PUBLIC_ORIGINS:
        yield "address", "The clinic has no public address.", fix
    for origin in settings.PUBLIC_ORIGINS:
        if not ORIGIN.fullmatch(origin):
            yield "address", f"{origin} is not an https address of one host.", fix


def _encryption() -> Problems:
    fix = "Set COHORTSCRIBE_TLS_CERTIFICATE and COHORTSCRIBE_TLS_KEY to a PEM certificate and its unencrypted key"
    if settings.TLS_CERTIFICATE or settings.TLS_KEY:
        try:
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            context.load_cert_chain(settings.TLS_CERTIFICATE, settings.TLS_KEY, password="")
        except OSError as error:
            yield "tls", f"The certificate and key cannot be used: {error}.", f"{fix}."
    elif not settings.TRUSTED_PROXIES:
        or_else = "or COHORTSCRIBE_PROXY to the IP address of the proxy that provides TLS"
        yield "tls", "Patient data would cross the network unencrypted.", f"{fix}, {or_else}."


def _proxies() -> Problems:
    fix = "Set COHORTSCRIBE_PROXY to the proxy's IP address, such as 10.0.0.5, or its network, such as 10.0.0.0/28."
    for proxy in settings.TRUSTED_PROXIES:
        try:
            if ip_network(proxy).prefixlen == 0:
                yield "proxy", f"{proxy} would let anyone speak as the proxy.", fix
        except ValueError:
            yield "proxy", f"{proxy} is not an IP address or network.", fix


def _secrets() -> Problems:
    if settings.DATABASE_URL and not settings.SHARED_SECRET_KEY:
        fix = f"Set the same COHORTSCRIBE_SECRET_KEY on every machine. {MAKE_A_SECRET}"
        yield "secret_key", "Servers that share a database would not accept each other's sign-ins.", fix
    if 0 < len(settings.METRICS_TOKEN) < SHORTEST_METRICS_TOKEN:
        fix = f"Give COHORTSCRIBE_METRICS_TOKEN {SHORTEST_METRICS_TOKEN} random characters or more. {MAKE_A_SECRET}"
        yield "metrics_token", "The metrics token could be guessed.", fix
