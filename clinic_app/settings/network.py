"""How the server is reached, what browsers may load from it, and what it logs."""

import re

from csp.constants import NONE, SELF

from clinic_app.server import logs
from clinic_app.settings.base import IS_DEMO, env


def _listed(variable: str) -> list[str]:
    return env.str(variable, default="").replace(",", " ").split()


# Spelled as a browser spells them in an Origin header.
PUBLIC_ORIGINS = [url.lower().rstrip("/").removesuffix(":443") for url in _listed("COHORTSCRIBE_URL")]
TLS_CERTIFICATE = env.str("COHORTSCRIBE_TLS_CERTIFICATE", default="")
TLS_KEY = env.str("COHORTSCRIBE_TLS_KEY", default="")
TRUSTED_PROXIES = _listed("COHORTSCRIBE_PROXY")
# Any one of these shows the intent, and `clinic_app.server.checks` says what else is then needed.
IS_PUBLIC = any([PUBLIC_ORIGINS, TLS_CERTIFICATE, TLS_KEY, TRUSTED_PROXIES])

_public_hosts = [re.sub(r"^https://|:\d+$", "", origin) for origin in PUBLIC_ORIGINS]
ALLOWED_HOSTS = _public_hosts or ["127.0.0.1", "localhost", "[::1]"]
CSRF_TRUSTED_ORIGINS = PUBLIC_ORIGINS
CSRF_COOKIE_HTTPONLY = True
CSRF_COOKIE_SECURE = SESSION_COOKIE_SECURE = SECURE_SSL_REDIRECT = IS_PUBLIC
SECURE_HSTS_INCLUDE_SUBDOMAINS = SECURE_HSTS_PRELOAD = IS_PUBLIC
SECURE_HSTS_SECONDS = 365 * 24 * 60 * 60 if IS_PUBLIC else 0

# A load balancer or Prometheus asks each server by its own address, behind the proxy.
PROBE_PATHS = ("/health/", "/ready/", "/metrics/")
SECURE_REDIRECT_EXEMPT = [f"^{path.removeprefix('/')}$" for path in PROBE_PATHS]
METRICS_TOKEN = env.str("COHORTSCRIBE_METRICS_TOKEN", default="")

CONTENT_SECURITY_POLICY = {
    "DIRECTIVES": {
        "default-src": [SELF],
        "img-src": [SELF, "data:", "blob:"],
        "object-src": [NONE],
        "base-uri": [NONE],
        "form-action": [SELF],
        "frame-ancestors": [NONE],
    }
}

_level = env.str("COHORTSCRIBE_LOG_LEVEL", default="").upper() or ("INFO" if IS_PUBLIC else "WARNING")
if _level not in ("DEBUG", "INFO", "WARNING", "ERROR"):  # Django sets up logging before it runs any system check.
    raise SystemExit("COHORTSCRIBE_LOG_LEVEL must be debug, info, warning or error.")
LOGGING = {
    "version": 1,
    "disable_existing_loggers": False,
    "filters": {"news": {"()": "django.utils.log.CallbackFilter", "callback": logs.is_news}},
    "formatters": {"discreet": {"()": "clinic_app.server.logs.DiscreetFormatter"}},
    "handlers": {"console": {"class": "logging.StreamHandler", "formatter": "discreet"}},
    # Below these levels, libraries log paths, queries and usernames.
    "root": {"handlers": ["console"], "level": "WARNING"},
    "loggers": {
        "django": {"handlers": [], "level": "ERROR"},
        "django.request": {"filters": ["news"]},
        "axes": {"level": "ERROR"},
        "bs4": {"level": "ERROR"},
        "clinic_app": {"level": _level},
        "ml": {"level": _level},
        # The audit chain's head, which is worth having outside the database.
        "clinic_app.accounts.trail.chain": {"level": "WARNING" if IS_DEMO else "INFO"},
    },
}
