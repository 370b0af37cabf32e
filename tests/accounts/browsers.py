"""What a person's browser and phone do."""

import time

from allauth.mfa.totp.internal.auth import format_hotp_value, hotp_value
from channels.testing import WebsocketCommunicator
from django.conf import settings

from clinic_app.asgi import application

PATIENCE_SECONDS = 120
PASSWORD = "heron over the weir"


def sign_in(client, username="clem", password=PASSWORD, **fields):
    return client.post("/sign-in/", {"username": username, "password": password, **fields})


def is_in(client):
    return client.get("/jobs/").status_code == 200


def socket_of(client, path, *, to=application, **headers):
    cookie = client.cookies.get(settings.SESSION_COOKIE_NAME)
    usual = {"host": "testserver", "origin": "http://testserver", "cookie": cookie.OutputString([]) if cookie else ""}
    return WebsocketCommunicator(to, path, [(k.encode(), v.encode()) for k, v in (usual | headers).items() if v])


def code_for(key, *, periods_ahead=0):
    return format_hotp_value(hotp_value(key.replace(" ", ""), int(time.time()) // 30 + periods_ahead))
