"""Passwords, second factors, the identity provider, lockout and sessions. docs/security.md explains them."""

from datetime import timedelta

from clinic_app.settings.base import IS_DEMO, env, switch, whole_number

AUTH_USER_MODEL = "accounts.User"
AUTH_PASSWORD_VALIDATORS = [
    {"NAME": "django.contrib.auth.password_validation.MinimumLengthValidator", "OPTIONS": {"min_length": 12}},
    {"NAME": "django.contrib.auth.password_validation.CommonPasswordValidator"},
]
LOGIN_URL = "accounts:sign-in"

IDLE_LIMIT = timedelta(minutes=whole_number("COHORTSCRIBE_IDLE_MINUTES", default=15))
RECENT_LIMIT = timedelta(minutes=whole_number("COHORTSCRIBE_RECENT_MINUTES", default=15))
SESSION_COOKIE_AGE = 12 * 60 * 60
SESSION_EXPIRE_AT_BROWSER_CLOSE = True
# Browsers share cookies between ports, and the demo may run beside a clinic.
SESSION_COOKIE_NAME = "demo_session" if IS_DEMO else "clinic_session"
MESSAGE_STORAGE = "django.contrib.messages.storage.session.SessionStorage"

# A whole ward can share an address, so the lock is on the account (W006).
# `accounts.lockout` asks axes about every kind of guess, in place of its middleware and backend (W002, W003).
SILENCED_SYSTEM_CHECKS = ["axes.W002", "axes.W003", "axes.W006"]
AXES_LOCKOUT_PARAMETERS = ["username"]
AXES_FAILURE_LIMIT = 8
AXES_COOLOFF_TIME = timedelta(minutes=15)
AXES_DISABLE_ACCESS_LOG = True

REQUIRE_TOTP = switch("COHORTSCRIBE_REQUIRE_TOTP")
MFA_ADAPTER = "clinic_app.accounts.totp.EncryptedSecrets"
MFA_TOTP_ISSUER = "Cohortscribe demo" if IS_DEMO else "Cohortscribe"
MFA_TOTP_TOLERANCE = 1  # Periods of 30 seconds, either way.
MFA_RECOVERY_CODE_DIGITS = 10

OIDC_ISSUER = env.str("COHORTSCRIBE_OIDC_ISSUER", default="").rstrip("/")
OIDC_CLIENT_ID = env.str("COHORTSCRIBE_OIDC_CLIENT_ID", default="")
OIDC_CLIENT_SECRET = env.str("COHORTSCRIBE_OIDC_CLIENT_SECRET", default="")
OIDC_NAME = env.str("COHORTSCRIBE_OIDC_NAME", default="single sign-on")
SOCIALACCOUNT_ADAPTER = "clinic_app.accounts.oidc.Outcomes"
ACCOUNT_USER_MODEL_EMAIL_FIELD = None
