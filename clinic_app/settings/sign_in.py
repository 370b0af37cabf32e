"""Passwords, lockout and sessions."""

from datetime import timedelta

from clinic_app.settings.base import IS_DEMO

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
