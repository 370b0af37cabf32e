from django.urls import include, path

from clinic_app.accounts.views import account, signing_in, users

app_name = "accounts"
urlpatterns = [
    path("sign-in/", signing_in.sign_in, name="sign-in"),
    path("sign-in/code/", signing_in.code, name="code"),
    path("sign-in/provider/", signing_in.provider, name="provider"),
    path("sign-in/provider/callback/", signing_in.provider_callback, name="provider-callback"),
    path("sign-in/confirm/", signing_in.confirm, name="confirm"),
    path("sign-in/done/", signing_in.welcome_back, name="welcome-back"),
    path("session/", signing_in.session, name="session"),
    path("sign-out/", signing_in.sign_out, name="sign-out"),
    path("account/", account.account, name="account"),
    path("account/password/", account.password, name="password"),
    path("account/authenticator/", account.set_up_totp, name="totp"),
    path("account/authenticator/off/", account.turn_off_totp, name="turn-off-totp"),
    path("account/recovery-codes/", account.renew_recovery_codes, name="recovery-codes"),
    path("account/tokens/<int:pk>/revoke/", account.revoke_token, name="revoke-token"),
    path("users/", users.user_list, name="users"),
    path("users/<int:pk>/", users.user_page, name="user"),
    path("users/<int:pk>/disable/", users.disable, name="disable"),
    path("users/<int:pk>/enable/", users.enable, name="enable"),
    path("users/<int:pk>/unlock/", users.unlock, name="unlock"),
    path("users/<int:pk>/reset-password/", users.reset_password, name="reset-password"),
    path("users/<int:pk>/remove-password/", users.remove_password, name="remove-password"),
    path("users/<int:pk>/reset-totp/", users.reset_totp, name="reset-totp"),
    path("users/<int:pk>/end-sessions/", users.end_sessions, name="end-sessions"),
    path("users/<int:pk>/revoke-tokens/", users.revoke_tokens, name="revoke-tokens"),
    path("audit/", include("clinic_app.accounts.trail.urls")),
]
