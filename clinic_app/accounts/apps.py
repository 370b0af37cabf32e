from django.apps import AppConfig
from django.contrib.auth.signals import user_logged_in, user_logged_out
from django.core import checks

from clinic_app.accounts.checks import check_provider, check_time_limits


class AccountsConfig(AppConfig):
    name = "clinic_app.accounts"

    def ready(self) -> None:
        from clinic_app.accounts import sign_ins

        user_logged_in.connect(sign_ins.attach_to_session)
        user_logged_out.connect(sign_ins.detach_from_session)
        checks.register(check_provider)
        checks.register(check_time_limits)
