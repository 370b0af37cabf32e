"""Someone who uses the API, and who tries again when the server goes away, as people and scripts do."""

import requests
from django.utils import timezone

from clinic_app.accounts import actions
from clinic_app.accounts.models import User
from tests.crashes.processes import PATIENCE_SECONDS, wait_until


class Client:
    def __init__(self, role, server, revive=lambda: None):
        self.user, self.server, self.revive = User.objects.create(username=role, role=role), server, revive
        self.session = requests.Session()
        self.session.trust_env = False
        self.session.headers.update(Authorization=f"Bearer {actions.issue_token(by=self.user)}", Connection="close")

    def confirm(self):
        self.user.api_tokens.update(confirmed_at=timezone.now())

    def once(self, method, path, **options):
        """`None` if the server died before it answered."""
        url = f"http://127.0.0.1:{self.server.port}{path}"
        try:
            return self.session.request(method, url, timeout=PATIENCE_SECONDS, **options)
        except (requests.ConnectionError, requests.exceptions.ChunkedEncodingError):
            port = self.server.port
            wait_until(lambda: self.revive() or self.server.port != port, "the server was started again")
            return None

    def send(self, method, path, *, if_repeated=(), has_landed=lambda: False, **options):
        """`if_repeated` are the refusals that a second try may rightly get. `has_landed` looks before trying again."""
        allowed = ()
        while (response := self.once(method, path, **options)) is None:
            if has_landed():
                return None
            allowed = if_repeated
        assert response.ok or response.status_code in allowed, (method, path, response.status_code, response.text)
        return response.json() if response.ok and response.content else None
