"""Django settings. docs/administration.md lists the environment variables."""

from datetime import timedelta
from importlib.machinery import PathFinder
from pathlib import Path

import environ
from csp.constants import NONE, SELF, UNSAFE_INLINE
from tzlocal import get_localzone_name

from clinic_app import data_folder

env = environ.Env()

PACKAGE_DIR = Path(__file__).parent
# The wheel carries templates, static files and fixtures inside the package; a checkout has them beside it.
ASSETS_DIR = PACKAGE_DIR if (PACKAGE_DIR / "templates").is_dir() else PACKAGE_DIR.parent
FIXTURES_DIR = ASSETS_DIR / "fixtures"
DATA_DIR = data_folder.of_clinic()
SCRATCH_DIR = DATA_DIR / "scratch"
MODELS_DIR = DATA_DIR / "models"
IS_DEMO = data_folder.holds_demo(DATA_DIR)

DEBUG = env.bool("COHORTSCRIBE_DEBUG", default=False)
SECRET_KEY = data_folder.secret_key(DATA_DIR)
ALLOWED_HOSTS = ["127.0.0.1", "localhost"]
TIME_ZONE = env.str("COHORTSCRIBE_TIME_ZONE", default="") or get_localzone_name()
USE_I18N = False

INSTALLED_APPS = [
    "django.contrib.auth",
    "django.contrib.contenttypes",
    "django.contrib.humanize",
    "django.contrib.messages",
    "django.contrib.sessions",
    "django.contrib.staticfiles",
    "axes",
    "django_htmx",
    "drf_spectacular",
    "drf_spectacular_sidecar",
    "rest_framework",
    "servestatic",
    "clinic_app",
    "clinic_app.accounts",
    "clinic_app.jobs",
    "clinic_app.patients",
    "clinic_app.trials",
    "clinic_app.reports",
    "clinic_app.chart",
]
MIDDLEWARE = [
    "django.middleware.security.SecurityMiddleware",
    "servestatic.middleware.ServeStaticMiddleware",
    "csp.middleware.CSPMiddleware",
    "django.contrib.sessions.middleware.SessionMiddleware",
    "django.middleware.common.CommonMiddleware",
    "django.middleware.csrf.CsrfViewMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    "django.contrib.messages.middleware.MessageMiddleware",
    "django_htmx.middleware.HtmxMiddleware",
    "clinic_app.accounts.access.DenyByDefault",
    "axes.middleware.AxesMiddleware",
]
ROOT_URLCONF = "clinic_app.urls"
TEMPLATES = [
    {
        "BACKEND": "django.template.backends.django.DjangoTemplates",
        "DIRS": [ASSETS_DIR / "templates"],
        "APP_DIRS": True,
        "OPTIONS": {
            "context_processors": [
                "django.template.context_processors.request",
                "django.contrib.auth.context_processors.auth",
                "django.contrib.messages.context_processors.messages",
                "clinic_app.navigation.navigation",
            ]
        },
    }
]

DATABASES = {
    "default": {
        "ENGINE": "django.db.backends.sqlite3",
        "NAME": DATA_DIR / "clinic.sqlite3",
        "OPTIONS": {
            "transaction_mode": "IMMEDIATE",
            "timeout": 30,
            "init_command": "PRAGMA journal_mode=WAL; PRAGMA cache_size=-131072; PRAGMA temp_store=MEMORY",
        },
    }
}
DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"

AUTH_USER_MODEL = "accounts.User"
AUTHENTICATION_BACKENDS = ["axes.backends.AxesStandaloneBackend", "django.contrib.auth.backends.ModelBackend"]
AUTH_PASSWORD_VALIDATORS = [
    {"NAME": "django.contrib.auth.password_validation.MinimumLengthValidator", "OPTIONS": {"min_length": 12}},
    {"NAME": "django.contrib.auth.password_validation.CommonPasswordValidator"},
]
LOGIN_URL, LOGIN_REDIRECT_URL = "accounts:sign-in", "home"
# Everyone shares an address behind a proxy, so the lock is on the account.
AXES_LOCKOUT_PARAMETERS = ["username"]
SILENCED_SYSTEM_CHECKS = ["axes.W006"]
AXES_FAILURE_LIMIT = 8
AXES_COOLOFF_TIME = timedelta(minutes=15)
AXES_RESET_ON_SUCCESS = True
AXES_DISABLE_ACCESS_LOG = True
AXES_LOCKOUT_TEMPLATE = "accounts/locked.html"
SESSION_COOKIE_AGE = 12 * 60 * 60
# Browsers share cookies between ports, and the demo may run beside a clinic.
SESSION_COOKIE_NAME = "demo_session" if IS_DEMO else "clinic_session"
MESSAGE_STORAGE = "django.contrib.messages.storage.session.SessionStorage"

CONTENT_SECURITY_POLICY = {
    "DIRECTIVES": {
        "default-src": [SELF],
        "img-src": [SELF, "data:", "blob:"],
        "style-src": [SELF, UNSAFE_INLINE],  # Plotly and Swagger UI style their own elements.
        "base-uri": [NONE],
        "form-action": [SELF],
        "frame-ancestors": [NONE],
    }
}

REGISTRY_URL = env.str("COHORTSCRIBE_REGISTRY", default="https://clinicaltrials.gov/api/v2")

MAX_REQUEST_BYTES = 4 * 2**30
DATA_UPLOAD_MAX_NUMBER_FILES = 5000
FILE_UPLOAD_TEMP_DIR = SCRATCH_DIR if SCRATCH_DIR.is_dir() else None

STATIC_URL = "/static/"
_plotly = PathFinder.find_spec("plotly")  # Found without importing it, which is slow.
assert _plotly and _plotly.origin
STATICFILES_DIRS = [ASSETS_DIR / "static", ("plotly", Path(_plotly.origin).with_name("package_data"))]
SERVESTATIC_USE_FINDERS = True
SERVESTATIC_MAX_AGE = 0 if DEBUG else 600

REST_FRAMEWORK = {
    "DEFAULT_AUTHENTICATION_CLASSES": [
        "clinic_app.accounts.api_access.BearerToken",
        "rest_framework.authentication.SessionAuthentication",
    ],
    "DEFAULT_PERMISSION_CLASSES": ["clinic_app.accounts.api_access.HasAbility"],
    "DEFAULT_RENDERER_CLASSES": ["rest_framework.renderers.JSONRenderer"],
    "DEFAULT_PAGINATION_CLASS": "clinic_app.paging.Paging",
    "DEFAULT_SCHEMA_CLASS": "drf_spectacular.openapi.AutoSchema",
    "EXCEPTION_HANDLER": "clinic_app.accounts.api_access.explain_refusal",
    "UNICODE_JSON": False,  # An error can quote input that UTF-8 cannot encode.
}
SPECTACULAR_SETTINGS = {
    "TITLE": "Cohortscribe API",
    "DESCRIPTION": "Send `Authorization: Bearer TOKEN`. Make a token on your account page.",
    "VERSION": "1",
    "COMPONENT_SPLIT_REQUEST": True,
    "SERVE_INCLUDE_SCHEMA": False,
    "SERVE_PERMISSIONS": ["rest_framework.permissions.IsAuthenticated"],
}

LOGGING = {
    "version": 1,
    "disable_existing_loggers": False,
    "formatters": {"discreet": {"()": "clinic_app.logs.DiscreetFormatter", "format": "%(asctime)s %(message)s"}},
    "handlers": {"console": {"class": "logging.StreamHandler", "formatter": "discreet"}},
    "root": {"handlers": ["console"], "level": "WARNING"},
    "loggers": {"django": {"handlers": [], "level": "ERROR"}, "axes": {"level": "ERROR"}, "bs4": {"level": "ERROR"}},
}
