import json
import signal

import pytest

from tests.services.cluster import PATIENCE_SECONDS, eventually, running_in

pytestmark = pytest.mark.services
WAITING_FOR_FACTS = """
SELECT application_name FROM pg_locks JOIN pg_stat_activity USING (pid)
WHERE NOT granted AND relation = 'patients_fact'::regclass
"""


@pytest.fixture
def cluster(tmp_path):
    with running_in(tmp_path) as cluster:
        yield cluster


def test_two_servers_and_two_workers_are_one_clinic(cluster):
    """One test, since starting them is most of its cost."""
    a_sentence_crosses(cluster, study=1, typed="The azygos fis", rest="sure is incidentally demonstrated.")
    cluster.postgresql.restart()
    a_sentence_crosses(
        cluster, study=2, typed="The thymic sa", rest="il is conspicuously broad.", meanwhile=cluster.redis.restart
    )
    a_job_outlives_its_worker(cluster)


def a_sentence_crosses(cluster, *, study, typed, rest, meanwhile=lambda: None):
    """It reaches an editor that is open on the other server, with no further key press."""
    north, south = cluster.visitors("clinician")
    with south.editor(3) as editor:
        answers = (json.loads(editor.recv(PATIENCE_SECONDS)) for _ in range(20))
        assert next(answers)["status"] == "ready"
        editor.send(json.dumps({"id": 1, "findings": typed}))
        telltale = rest.split()[2]
        assert telltale not in next(answers)["suggestion"]
        eventually(cluster.has_listeners)
        meanwhile()
        eventually(cluster.has_listeners)

        draft = {"findings": typed + rest, "impression": "Normal variant.", "revision": 0}
        north.api("PUT", f"studies/{study}/draft/", json=draft)
        north.api("POST", f"studies/{study}/sign/", json={"revision": 1, "edition": 1, "despite_warnings": True})
        assert any(telltale in answer["suggestion"] for answer in answers)


def a_job_outlives_its_worker(cluster):
    north, south = cluster.visitors("coordinator")
    notes = [("files", (f"P{n}.txt", "A 58-year-old man with gout.")) for n in range(700100, 700103)]
    with cluster.database() as obstacle, cluster.database(autocommit=True) as onlooker:
        obstacle.execute("LOCK TABLE patients_fact IN SHARE MODE")  # The import stops half way.
        job = f"jobs/{north.api('POST', 'patients/import/', files=notes)['id']}/"
        (name,) = eventually(lambda: onlooker.execute(WAITING_FOR_FACTS).fetchone())
        seen = south.api("GET", job)
        assert (seen["state"], bool(seen["step"])) == ("running", True)
        cluster.workers.pop(name).kill()

    eventually(lambda: south.api("GET", job)["state"] in ("done", "failed"))
    assert north.api("GET", job)["receipt"]["counts"]["new patients"] == south.api("GET", "patients/")["count"] == 3

    with cluster.database() as obstacle, cluster.database(autocommit=True) as onlooker:
        obstacle.execute("LOCK TABLE patients_fact IN SHARE MODE")
        job_id = north.api("POST", "patients/import/", files=[("files", ("P700200.txt", "He has asthma."))])["id"]
        eventually(lambda: onlooker.execute(WAITING_FOR_FACTS).fetchone())
        (survivor,) = cluster.workers.values()
        survivor.send_signal(signal.SIGTERM)
        assert survivor.wait(PATIENCE_SECONDS) == 0
        handed_back = onlooker.execute("SELECT state, attempts FROM jobs_job WHERE id = %s", [job_id]).fetchone()
        assert handed_back == ("queued", 0)
