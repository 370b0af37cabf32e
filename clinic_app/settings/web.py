"""The apps, templates, static files and API."""

from importlib.machinery import PathFinder
from pathlib import Path

from clinic_app.settings.base import ASSETS_DIR, DEBUG

INSTALLED_APPS = [
    "django.contrib.auth",
    "django.contrib.contenttypes",
    "django.contrib.humanize",
    "django.contrib.messages",
    "django.contrib.sessions",
    "django.contrib.staticfiles",
    "allauth",
    "allauth.account",
    "allauth.mfa",
    "allauth.socialaccount",
    "django_htmx",
    "drf_spectacular",
    "drf_spectacular_sidecar",
    "rest_framework",
    "servestatic",
    "clinic_app",
    "clinic_app.accounts",
    "clinic_app.accounts.trail",
    "clinic_app.jobs",
    "clinic_app.patients",
    "clinic_app.trials",
    "clinic_app.reports",
    "clinic_app.chart",
    "clinic_app.monitoring",
    "axes",  # After ours, which replace one of its commands.
]
MIDDLEWARE = [
    "clinic_app.monitoring.middleware.ObserveRequests",
    "django.middleware.security.SecurityMiddleware",
    "servestatic.middleware.ServeStaticMiddleware",
    "csp.middleware.CSPMiddleware",
    "django.middleware.clickjacking.XFrameOptionsMiddleware",
    "clinic_app.server.trouble_pages.ExplainTrouble",
    "django.contrib.sessions.middleware.SessionMiddleware",
    "django.middleware.common.CommonMiddleware",
    "django.middleware.csrf.CsrfViewMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    "clinic_app.accounts.trail.middleware.RecordRefusals",
    "django.contrib.messages.middleware.MessageMiddleware",
    "django_htmx.middleware.HtmxMiddleware",
    "clinic_app.server.typed_text.WithoutNul",
    "clinic_app.rest.limits.RefuseInJson",
    "clinic_app.accounts.access.DenyByDefault",
    "allauth.account.middleware.AccountMiddleware",
]
ROOT_URLCONF = "clinic_app.urls"
DATA_UPLOAD_MAX_NUMBER_FIELDS = 10_000  # A form can ask about each column of the widest table.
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

STATIC_URL = "/static/"
_plotly = PathFinder.find_spec("plotly")  # Found without importing it, which is slow.
assert _plotly and _plotly.origin
STATICFILES_DIRS = [ASSETS_DIR / "static", ("plotly", Path(_plotly.origin).with_name("package_data"))]
SERVESTATIC_USE_FINDERS = True
SERVESTATIC_ALLOW_ALL_ORIGINS = False
SERVESTATIC_MAX_AGE = 0 if DEBUG else 600

REST_FRAMEWORK = {
    "DEFAULT_AUTHENTICATION_CLASSES": [
        "clinic_app.accounts.api_access.BearerToken",
        "clinic_app.accounts.api_access.BrowserSession",
    ],
    "DEFAULT_PERMISSION_CLASSES": ["clinic_app.accounts.api_access.HasAbility"],
    "DEFAULT_THROTTLE_CLASSES": ["clinic_app.rest.limits.RequestRate"],
    "DEFAULT_PARSER_CLASSES": [
        "clinic_app.rest.limits.BoundedJsonParser",
        "rest_framework.parsers.FormParser",
        "rest_framework.parsers.MultiPartParser",
    ],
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
    "POSTPROCESSING_HOOKS": [
        "drf_spectacular.hooks.postprocess_schema_enums",
        "clinic_app.rest.schema.add_refusals",
        "clinic_app.rest.schema.offer_files_first",
    ],
    "ENABLE_DJANGO_DEPLOY_CHECK": False,  # A test checks the schema, which would slow every start.
    "SERVE_INCLUDE_SCHEMA": False,
    "SERVE_PERMISSIONS": ["rest_framework.permissions.IsAuthenticated"],
}
