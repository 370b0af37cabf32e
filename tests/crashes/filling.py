"""Fills a real filesystem under a running clinic. It mounts a tmpfs, so run it under `unshare -rm`."""

import shutil
import subprocess
import sys
from contextlib import ExitStack, suppress
from pathlib import Path

from tests.crashes import processes
from tests.crashes.processes import wait_until
from tests.patients import fhir_samples as fhir

FULL = "disk is full"


class Disk:
    def __init__(self, folder):
        self.folder = folder
        subprocess.run(["mount", "-t", "tmpfs", "-o", "size=1g", "clinic", folder], check=True)

    def fill(self, *, leaving=0):
        self._resize(shutil.disk_usage(self.folder).used + 2**22)
        with (self.folder / "ballast").open("ab", buffering=0) as ballast, suppress(OSError):
            while shutil.disk_usage(self.folder).free > leaving:
                ballast.write(bytes(4096))

    def make_room(self):
        self._resize(2**30)

    def _resize(self, size):
        subprocess.run(["mount", "-o", f"remount,size={size}", "-t", "tmpfs", "clinic", self.folder], check=True)


def exercise(disk, log):
    from django.db import connection
    from django.test import Client as Browser
    from websockets.exceptions import ConnectionClosed
    from websockets.sync.client import connect

    from clinic_app.accounts.trail.verification import verify
    from clinic_app.jobs import running
    from clinic_app.patients.models import Fact, Patient
    from clinic_app.reports.models import Report, Study
    from clinic_app.server import warm_up
    from tests.crashes.client import Client

    running.ROOM_TO_START_BYTES = 0  # So that the disk fills in the middle of the job.
    warm_up.in_background = lambda: None
    server, worker = (processes.Process(name, log) for name in ("server", "worker"))
    administrator, clinician = Client("administrator", server), Client("clinician", server)
    report = Report.objects.create(study=Study.objects.create(modality="xray"))
    (browser := Browser()).force_login(clinician.user)
    cookie = {"Cookie": "; ".join(f"{name}={each.value}" for name, each in browser.cookies.items())}
    people = [(fhir.patient(f"p{n}"), fhir.condition(id=f"c{n}", patient=f"p{n}")) for n in range(1500)]
    records = {"files": ("records.ndjson", fhir.lines(*(resource for pair in people for resource in pair)))}
    saved = 0

    def refused(attempt):
        """SQLite frees a little as it goes, so some attempts still succeed."""

        def try_when_full():
            disk.fill()
            response = attempt()
            assert response.ok or (response.status_code == 507 and FULL in response.text), response.text
            return not response.ok

        wait_until(try_when_full, "the full disk was noticed")

    def save_draft():
        nonlocal saved
        draft = {"findings": f"Draft {saved + 1}." + " Long." * 500, "revision": saved}
        response = clinician.once("put", f"/api/studies/{report.pk}/draft/", json=draft)
        saved += response.ok
        return response

    with ExitStack() as stack:
        server.start()
        stack.callback(server.stop)
        job = f"/api/jobs/{administrator.send('post', '/api/patients/import/', files=records)['id']}/"
        assert save_draft().ok
        disk.fill(leaving=2**19)
        worker.start()
        stack.callback(worker.stop)
        wait_until(lambda: FULL in log.read_text(), "the job ran out of room")

        refused(save_draft)
        refused(lambda: clinician.once("get", "/patients/", headers=cookie))
        for size in (10, 2**23):  # Django holds the first in memory, and spools the second.
            refused(lambda size=size: clinician.once("post", "/api/studies/", files={"files": ("a.png", bytes(size))}))
        origin = f"http://127.0.0.1:{server.port}"
        address = f"ws://127.0.0.1:{server.port}/studies/{report.pk}/suggestions/"
        disk.fill()
        with connect(address, origin=origin, additional_headers=cookie, proxy=None, open_timeout=120) as socket:
            with suppress(ConnectionClosed):
                socket.recv(120)
            assert (socket.close_code, FULL in socket.close_reason) == (4507, True)
        disk.fill()
        command = [sys.executable, "-m", "clinic_app", "add_user", "nadia", "clinician"]
        ended = subprocess.run(command, capture_output=True, text=True, check=False)
        assert (ended.returncode, FULL in ended.stderr, "Traceback" in ended.stderr) == (1, True, False), ended.stderr

        disk.make_room()
        assert clinician.send("get", f"/api/studies/{report.pk}/")["report"]["findings"].startswith(f"Draft {saved}.")
        assert save_draft().ok
        assert clinician.once("get", "/patients/", headers=cookie).ok
        wait_until(lambda: administrator.send("get", job)["state"] in ("done", "failed"), "the job went on")
        assert administrator.send("get", job)["receipt"]["counts"]["new patients"] == len(people)
        assert not (server.was_killed() or worker.was_killed())
    assert Patient.objects.count() == Fact.objects.count() == len(people)
    assert connection.cursor().execute("PRAGMA integrity_check").fetchall() == [("ok",)]
    sys.stdout.write(f"Nothing was lost, and {verify().position} events are chained.\n")


if __name__ == "__main__":
    (mount_point := Path(sys.argv[1], "disk")).mkdir()
    small_disk = Disk(mount_point)
    processes.set_up_clinic(mount_point / "clinic")
    exercise(small_disk, Path(sys.argv[1], "log"))
