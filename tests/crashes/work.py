"""A clinic's work, in four kinds of round. Each notes what the server acknowledged, for `check` to look for."""

import hashlib
import json
from collections import Counter
from itertools import count

from django.db.models import Count

from clinic_app.accounts.trail.models import AuditEvent
from clinic_app.accounts.trail.verification import verify
from clinic_app.jobs.models import Job, State, Upload
from clinic_app.patients.models import Fact, Patient, Revision
from clinic_app.reports.models import Addendum, Precedent, Report, Study, StudyFile
from clinic_app.trials.freshness import Inputs
from clinic_app.trials.models import Entry, Trial
from clinic_app.trials.results import results_of
from tests.crashes.client import Client
from tests.crashes.processes import wait_until
from tests.patients import fhir_samples as fhir
from tests.reports.made_up_studies import write_film

CRITERIA = "Inclusion criteria:\n- Gout\n- Age 18 or over\n\nExclusion criteria:\n- Taking warfarin"
PATIENTS, UNDONE_PATIENTS, FACTS_EACH, PAST_REPORTS, FILMS, CHUNKS = 160, 5, 3, 8, 2, 4


def _same(found, wanted):
    found, wanted = Counter(found), Counter(wanted)
    assert found == wanted, f"Extra: {list(found - wanted)[:5]}. Missing: {list(wanted - found)[:5]}."


class Work:
    def __init__(self, server, revive, folder):
        self.revive, self.folder, self.numbers = revive, folder, count(1)
        self.administrator, self.clinician = (Client(role, server, revive) for role in ("administrator", "clinician"))
        self.jobs, self.names, self.films, self.notes = [], [], [], []
        self.signed, self.trials, self.past_reports, self.head = {}, [], 0, None

    def imports(self):
        self.names += self._import_records(PATIENTS)[1]
        mistake, _ = self._import_records(UNDONE_PATIENTS)
        n = next(self.numbers)
        past = [
            {"id": f"{n}-{k}", "findings": f"The lungs are clear. There are {k + 2} old rib fractures."}
            for k in range(PAST_REPORTS)
        ]
        archive = {"files": {"files": ("past.jsonl", "\n".join(map(json.dumps, past)))}, "data": {"modality": "xray"}}
        self.jobs.append(self.administrator.send("post", "/api/archive/", **archive)["id"])
        self.past_reports += PAST_REPORTS
        wait_until(lambda: self.revive() or not Job.objects.unfinished().filter(kind="records"), "records were stored")
        # If the import was sent twice, it is the first job that stored them.
        stored = Revision.objects.get(job__in=mistake, version__isnull=False).job
        assert stored.receipt["counts"]["new patients"] == UNDONE_PATIENTS, stored.receipt
        undoing = Job.objects.filter(kind="undo records", arguments__job=stored.pk)
        self.administrator.send("post", f"/api/record-imports/{stored.pk}/undo/", has_landed=undoing.exists)
        self.jobs.append(undoing.get().pk)

    def uploads(self):
        paths = []
        for n in (next(self.numbers) for _ in range(FILMS)):
            paths.append(write_film(self.folder / f"{n}.dcm", PatientID=f"X{n}", PatientName=f"Film^Number{n}"))
            self.names.append(f"X{n}")
            self.films.append(hashlib.sha256(paths[-1].read_bytes()).hexdigest())
        declared = {"files": [{"name": path.name, "size": path.stat().st_size} for path in paths], "resume": True}
        pk = self.clinician.send("post", "/api/uploads/", json=declared)["id"]
        stream = b"".join(path.read_bytes() for path in paths)
        for offset in range(0, len(stream), size := len(stream) // CHUNKS + 1):
            headers = {"Upload-Offset": str(offset), "Content-Type": "application/octet-stream"}
            chunk = stream[offset : offset + size]
            self.clinician.send("patch", f"/api/uploads/{pk}/", data=chunk, headers=headers, if_repeated=[409])
            assert Upload.objects.get(pk=pk).received == offset + len(chunk)
        if job := self.clinician.send("post", "/api/studies/", json={"upload": pk}, if_repeated=[400, 404]):
            self.jobs.append(job["id"])

    def screening(self):
        for old in Trial.objects.all():
            self.administrator.send("delete", f"/api/trials/{old.pk}/", if_repeated=[404])
        self.trials.append(identifier := f"SITE-{next(self.numbers)}")
        new = {"identifier": identifier, "title": "Gout study", "eligibility": CRITERIA}
        self.administrator.send("post", "/api/trials/", json=new, if_repeated=[400])
        self.settle()
        trial, note = Trial.objects.get(identifier=identifier), f"Left a message about {identifier}."
        path = f"/api/trials/{trial.pk}/patients/{Patient.objects.published().earliest('pk').pk}/outcome/"
        self.administrator.send("post", path, json={"note": note}, has_landed=Entry.objects.filter(text=note).exists)
        self.notes = [note]

    def signing(self):
        study, n = self.unsigned().first(), next(self.numbers)
        findings, at = f"The lungs are clear. There is a {n} mm nodule.", f"/api/studies/{study.pk}"
        self.clinician.confirm()
        draft = {"findings": findings, "impression": "Pulmonary nodule.", "revision": 0}
        self.clinician.send("put", f"{at}/draft/", json=draft, if_repeated=[409])
        seen = {"revision": 1, "edition": study.edition, "despite_warnings": True}
        self.clinician.send("post", f"{at}/sign/", json=seen, if_repeated=[409])
        added = Addendum.objects.filter(report__study=study)
        self.clinician.send("post", f"{at}/addenda/", json={"text": "There is cardiomegaly."}, has_landed=added.exists)
        self.signed[study.pk] = findings

    def unsigned(self):
        return Study.objects.filter(report__signed_at=None)

    def settle(self):
        unfiled = Study.objects.filter(report__signed_at__isnull=False, is_in_record=False)

        def is_idle():
            self.revive()
            # In this order, since each can give rise to the next.
            jobs = Job.objects.unfinished()
            return not (jobs.exists() or unfiled.exists() or Inputs.now().due().exists() or jobs.exists())

        wait_until(is_idle, "the worker had finished")

    def check(self):
        """Everything that was acknowledged is there exactly once, with exactly its events."""
        assert not list(Job.objects.exclude(state=State.DONE).values_list("kind", "state", "error"))
        assert Job.objects.filter(pk__in=self.jobs).count() == len(self.jobs)
        assert not Upload.objects.exists()
        patients = Patient.objects.published()
        _same(patients.values_list("number", flat=True), self.names)
        facts = Fact.objects.current()
        from_records = Counter(facts.filter(quote="").values_list("patient__number", flat=True))
        _same(from_records.items(), ((name, FACTS_EACH) for name in self.names if name.startswith("P")))
        assert not facts.values("patient", "source", "concept", "quote").annotate(n=Count("pk")).filter(n__gt=1)
        assert facts.filter(quote="There is cardiomegaly.").values("patient").distinct().count() == len(self.signed)
        files = list(StudyFile.objects.all())
        _same((hashlib.sha256(file.path.read_bytes()).hexdigest() for file in files), self.films)
        assert Study.objects.filter(encoded__isnull=False).count() == Study.objects.count() == len(self.films)
        assert dict(Report.objects.exclude(signed_at=None).values_list("study", "findings")) == self.signed
        assert Addendum.objects.count() == len(self.signed)
        assert Precedent.objects.count() == len(self.signed) + self.past_reports
        assert list(Entry.objects.values_list("text", flat=True)) == self.notes
        assert list(Trial.objects.values_list("identifier", "error")) == [(each, "") for each in self.trials[-1:]]
        for trial in Trial.objects.all():
            _same(results_of(trial).grid.rows["patient"].tolist(), patients.values_list("pk", flat=True))
        self._check_events()

    def _check_events(self):
        def events(action, start):
            return AuditEvent.objects.filter(action=action, what__startswith=start).count()

        assert events("imported", "records") == Job.objects.filter(kind="records").count()
        assert events("changed", "records, by undoing") == Job.objects.filter(kind="undo records").count()
        assert events("imported", "file") == len(self.films)
        assert events("imported", f"{PAST_REPORTS} past reports") * PAST_REPORTS == self.past_reports
        assert (events("created", "trial"), events("deleted", "trial")) == (len(self.trials), len(self.trials[1:]))
        assert (events("changed", "draft"), events("signed", "")) == (len(self.signed), 2 * len(self.signed))
        self.head = verify(self.head)

    def _import_records(self, people):
        n, resources = next(self.numbers), []
        names = [f"P{n}-{k}" for k in range(people)]
        for name in names:
            about = {"id": name, "patient": name}
            resources += [
                fhir.patient(name),
                fhir.condition(**about),
                fhir.observation(**about, valueQuantity={"value": 9, "unit": "mg/dL"}),
                fhir.order(**about),
            ]
        earlier = list(Job.objects.filter(kind="records").values_list("pk", flat=True))
        files = {"files": ("records.ndjson", fhir.lines(*resources))}
        self.jobs.append(self.administrator.send("post", "/api/patients/import/", files=files)["id"])
        return list(Job.objects.filter(kind="records").exclude(pk__in=earlier)), names
