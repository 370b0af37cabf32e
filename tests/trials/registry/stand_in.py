"""A stand-in for ClinicalTrials.gov's API v2, on loopback."""

import json
import threading
from contextlib import contextmanager
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, HTTPServer
from urllib.parse import parse_qsl, urlsplit

CRITERIA = "Inclusion Criteria:\n\n* Gout\n\nExclusion Criteria:\n\n* Dialysis"


def number(n):
    return f"NCT{90_000_000 + n}"


def study(n, *, status="RECRUITING", criteria=CRITERIA, title=None, aliases=(), **limits):
    names = {"nctId": number(n), "briefTitle": title or f"Gout study {n}", "nctIdAliases": list(aliases)}
    modules = {
        "identificationModule": names,
        "statusModule": {"overallStatus": status},
        "conditionsModule": {"conditions": ["Gout"]},
        "designModule": {"phases": ["PHASE2"]},
        "eligibilityModule": {"eligibilityCriteria": criteria, **limits},
    }
    return {"protocolSection": modules}


@dataclass
class StandIn:
    """`script` holds answers to give first: (status, body, headers), a function to run and then answer, or None."""

    url: str = ""
    studies: dict = field(default_factory=dict)
    aliases: dict = field(default_factory=dict)
    malformed: set = field(default_factory=set)
    script: list = field(default_factory=list)
    calls: list = field(default_factory=list)
    edition: int = 1

    def put(self, *studies):
        self.studies |= {each["protocolSection"]["identificationModule"]["nctId"]: each for each in studies}

    def update_data(self):
        self.edition += 1

    def answer(self, path, query):
        self.calls.append((path, query))
        scripted = self.script.pop(0) if self.script else None
        if scripted := scripted() if callable(scripted) else scripted:
            return scripted
        if path.endswith("/studies"):
            return self._search(query)
        wanted = path.rpartition("/")[2]
        if wanted in self.aliases:
            return 301, "", {"Location": f"/api/v2/studies/{self.aliases[wanted]}"}
        return (200, self.studies[wanted], {}) if wanted in self.studies else (404, "Not found", {})

    def _search(self, query):
        edition, start = map(int, query.get("pageToken", f"{self.edition}-0").split("-"))
        wanted = query["filter.ids"].split(",") if "filter.ids" in query else self.studies
        if edition != self.edition or self.malformed.intersection(query.get("filter.ids", "").split(",")):
            return 400, "A parameter is not valid", {}
        found = [self.studies[each] for each in wanted if each in self.studies]
        if statuses := query.get("filter.overallStatus"):
            found = [s for s in found if s["protocolSection"]["statusModule"]["overallStatus"] in statuses.split(",")]
        end = start + int(query["pageSize"])
        page = {"studies": found[start:end]} | ({"nextPageToken": f"{edition}-{end}"} if end < len(found) else {})
        return 200, page | ({"totalCount": len(found)} if "countTotal" in query else {}), {}


@contextmanager
def serving():
    stand_in = StandIn()

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            address = urlsplit(self.path)
            status, body, headers = stand_in.answer(address.path, dict(parse_qsl(address.query)))
            if not status:  # Hangs up without a word.
                return
            content = (body if isinstance(body, str) else json.dumps(body)).encode()
            self.send_response(status)
            for header in {"Content-Length": len(content), **headers}.items():
                self.send_header(*header)
            self.end_headers()
            self.wfile.write(content)

        def log_message(self, *arguments):
            pass

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        stand_in.url = f"http://127.0.0.1:{server.server_port}/api/v2"
        threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
        try:
            yield stand_in
        finally:
            server.shutdown()
