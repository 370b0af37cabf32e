"""A moment of what `benchmarks/api_fuzz.py` does at length, and odd values in each field of the API and the pages.

One test, as the clinic takes seconds to furnish. Every request is rolled back, so each finds the same objects.
"""

import copy
import json
import os
import re
from collections import Counter
from random import Random
from urllib.parse import parse_qs, urljoin, urlsplit

import hypothesis
import requests
import schemathesis
from bs4 import BeautifulSoup
from django.db import transaction
from django.test import Client
from django.urls import resolve
from drf_spectacular.generators import SchemaGenerator
from drf_spectacular.renderers import OpenApiJsonRenderer
from schemathesis.specs.openapi import checks

from clinic_app.accounts.models import User
from tests.fuzzing.clinic import ACTORS, aim, furnish

ODD_TEXTS = ["a\0b", "9" * 30, str(2**31), "-1", "²", "nan", "0001-01-01T00:00+23:59", " ".join(map(str, range(1100)))]
ODD_VALUES = [*ODD_TEXTS, 2**63, -1, 1e308, None, [[]], {"a": 1}]
IS_THOROUGH = bool(os.environ.get("COHORTSCRIBE_TEST_THOROUGH"))  # Every odd value in every field, and not one.
CHECKS = [checks.status_code_conformance, checks.content_type_conformance, checks.response_schema_conformance]
PARTS = ("params", "data", "json", "files", "headers")
LINKS = "a[href], [hx-get]"


class Visitor:
    def __init__(self, user, token, faults):
        self.user, self.faults, self.statuses, self.random = user, faults, Counter(), Random(user.pk)
        self.script = Client(raise_request_exception=False, headers={"Authorization": f"Bearer {token}"})
        self.browser = Client(raise_request_exception=False)
        self.browser.force_login(user)

    def send(self, client, method, path, **parts):
        request = requests.Request(method, f"http://testserver{path}", **parts).prepare()
        kind, headers = request.headers.pop("Content-Type", ""), request.headers
        cookies = copy.deepcopy(client.cookies)
        with transaction.atomic():
            reply = client.generic(method, request.path_url, request.body or b"", kind, headers=headers)
            reply.body = b"" if reply.streaming else reply.content
            transaction.set_rollback(True)
        client.cookies = cookies
        self.statuses[reply.status_code // 100] += 1
        if reply.status_code == 500:
            self.faults.setdefault(f"{method} {path}", f"{reply.exc_info[1]!r:.200} from {parts!r:.300}")
        return request, reply

    def may(self, method, path):
        view = resolve(re.sub(r"\{\w+\}", "1", path.replace("{modality}", "xray"))).func
        return self.user.can(view.cls.abilities[view.actions[method]])

    def call(self, case):
        aim(case, always=True)
        sent = case.as_transport_kwargs(base_url="http://testserver")
        path, parts = urlsplit(sent["url"]).path, {name: sent.get(name) for name in PARTS}
        request, reply = self.send(self.script, sent["method"], path, **parts)
        headers = {name.lower(): [value] for name, value in reply.headers.items()}
        try:
            answer = schemathesis.Response(reply.status_code, headers, reply.body, request, 0, False)
            case.validate_response(answer, CHECKS)
        except schemathesis.errors.FailureGroup as untruths:
            self.faults.setdefault(f"{case.method} {path}", str(untruths)[:400])
        for name in (parameter.name for parameter in case.operation.query):
            for text in self.odd(ODD_TEXTS):
                self.send(self.script, case.method, path, **parts | {"params": {name: text}})
        for name in fields_of(case):
            for value in self.odd(ODD_VALUES):
                self.send(self.script, case.method, path, json=case.body | {name: value})

    def browse(self, seen):
        """Follows links and fragments to one page of each route, and sends each form."""
        waiting = ["/"]
        for address in waiting:
            path, query = urlsplit(address).path, parse_qs(urlsplit(address).query)
            _, reply = self.send(self.browser, "GET", address)
            page = BeautifulSoup(reply.body if "html" in reply.get("Content-Type", "") else "", "html.parser")
            links = [
                reply.get("Location", ""),
                *(tag.get("href") or tag.get("hx-get", "") for tag in page.select(LINKS)),
            ]
            for link in (urljoin(path, link) for link in links if link[:1] in ("/", "?")):
                shape = re.sub(r"\d+", "", urlsplit(link).path), *sorted(parse_qs(urlsplit(link).query))
                if shape not in seen and not link.startswith(("/static/", "/api/")):
                    seen.add(shape)
                    waiting.append(link)
            forms = [("GET", path, query), *(_form_of(form, path) for form in page.select("form"))]
            for method, target, fields in forms:
                if (shape := (method, re.sub(r"\d+", "", target), *fields)) not in seen:
                    seen.add(shape)
                    for changed in ({name: text} for name in list(fields)[:12] for text in self.odd(ODD_TEXTS)):
                        self.send(
                            self.browser, method, target, **{"params" if method == "GET" else "data": fields | changed}
                        )

    def odd(self, values):
        return values if IS_THOROUGH else [self.random.choice(values)]


def fields_of(case):
    """Those that its JSON body may have, whether it has them or not."""
    if case.media_type != "application/json" or not isinstance(case.body, dict):
        return []
    name = case.operation.definition.raw["requestBody"]["content"][case.media_type]["schema"]["$ref"].split("/")[-1]
    return case.operation.schema.raw_schema["components"]["schemas"][name]["properties"]


def _form_of(form, path):
    fields = {tag["name"]: tag.get("value") or _first_choice(tag) for tag in form.select("[name]:not([type=file])")}
    fields.pop("csrfmiddlewaretoken", None)
    method = "POST" if form.get("hx-post") or form.get("method", "").lower() == "post" else "GET"
    return method, urljoin(path, form.get("hx-post") or form.get("hx-get") or form.get("action") or path), fields


def _first_choice(tag):
    return next((option["value"] for option in tag.select("option[value]") if option["value"]), tag.text or "1")


def case_for(operation):
    if not (operation.body or list(operation.query) or list(operation.headers)):
        return operation.Case(path_parameters={parameter.name: 1 for parameter in operation.path_parameters})
    cases = []

    @hypothesis.settings(max_examples=2, suppress_health_check=list(hypothesis.HealthCheck))
    @hypothesis.given(operation.as_strategy())
    def collect(case):
        cases.append(case)

    collect()
    return cases[-1]


def test_no_request_gets_a_fault_or_an_answer_that_the_schema_does_not_describe(db, data_dir, tmp_path, monkeypatch):
    monkeypatch.setattr("clinic_app.rest.limits.RequestRate.rate", None)
    tokens, faults, seen = furnish(tmp_path), {}, set()
    visitors = [Visitor(user, tokens[user.role], faults) for user in User.objects.filter(pk__in=ACTORS).order_by("pk")]
    described = json.loads(OpenApiJsonRenderer().render(SchemaGenerator().get_schema(public=True)))
    for operation in (operation for path in described["paths"].values() for operation in path.values()):
        if "application/json" in (content := operation.get("requestBody", {}).get("content", {})):
            operation["requestBody"]["content"] = {"application/json": content["application/json"]}
    schema = schemathesis.openapi.from_dict(described)
    schema.config.generation.update(with_security_parameters=False)
    for number, operation in enumerate(result.ok() for result in schema.get_all_operations()):
        allowed = [visitor for visitor in visitors if visitor.may(operation.method, operation.path)]
        allowed[number % len(allowed)].call(case_for(operation))
    for visitor in visitors:
        visitor.browse(seen)
    assert not faults, "\n".join(f"{request}: {fault}" for request, fault in faults.items())
    assert all(visitor.statuses[2] > 20 for visitor in visitors)
