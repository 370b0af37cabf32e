"""Kill the server or the worker at seeded random moments: python -m benchmarks.crashes [--kills 50] [--postgresql]

Each round does one kind of work through the API, on a clinic of its own. The victim gets SIGKILL up to 20 ms after a
write to the database, drawn evenly from those that such a round makes. It is started again, and once the work is
finished everything that was ever acknowledged is checked. The first fault ends the run, and prints the processes' logs.
"""

import argparse
import random
import sys
import tempfile
from collections import Counter
from contextlib import ExitStack
from itertools import cycle
from pathlib import Path

from tests.crashes import processes

KINDS = ("imports", "uploads", "screening", "signing")
LONGEST_DELAY_SECONDS = 0.02


def campaign(folder: Path, kills: int, seed: int) -> None:
    from tests.crashes.work import CRITERIA, Work

    processes.load_models(CRITERIA)
    server, worker = both = [processes.Process(name, folder / "log") for name in ("server", "worker")]
    chance, deaths, usual_writes = random.Random(seed), Counter(), {}
    kind = KINDS[0]

    def revive() -> None:
        deaths.update((kind, process.name) for process in both if process.was_killed())

    def do_round() -> None:
        before = [process.writes.value for process in both]
        getattr(work, kind)()
        work.settle()
        for process, writes in zip(both, before, strict=True):
            process.disarm()
            usual_writes.setdefault((kind, process), process.writes.value - writes)

    work = Work(server, revive, folder / "films")
    with ExitStack() as stack:
        for process in both:
            process.start()
            stack.callback(process.stop)
        for kind in KINDS:  # noqa: B007
            do_round()
        plan = list(zip(KINDS * 2, [worker, server, worker, server, server, worker, server, worker], strict=True))
        for number, (planned, victim) in zip(range(1, kills + 1), cycle(plan), strict=False):
            while deaths.total() < number:  # A round may make fewer writes than the one that was counted.
                if planned == "signing" and not work.unsigned().exists():
                    kind = "uploads"
                    do_round()
                kind, write = planned, chance.randint(1, usual_writes[planned, victim])
                victim.arm(write, LONGEST_DELAY_SECONDS * chance.random() ** 3)  # Most transactions are brief.
                do_round()
                work.check()
                revive()
            print(f"Kill {number}: the {victim.name}, at write {write} of {usual_writes[kind, victim]} in {kind}")
        work.settle()
        work.check()
    _check_index()
    _report(deaths, work)


def _check_index() -> None:
    """Each sentence has the weights that it has in an index made from scratch."""
    from whoosh.index import open_dir

    from clinic_app.reports.suggestions.sentence_index import SentenceIndex, index_folder
    from ml.clara.prototypes.documents import INDEX_NAME
    from ml.studies import Modality

    def contents() -> list[str]:
        with open_dir(index_folder() / Modality.XRAY, INDEX_NAME).reader() as reader:
            records = [fields["record"] for fields in reader.all_stored_fields()]
        return sorted(repr({k: sorted(v.items()) if isinstance(v, dict) else v for k, v in r.items()}) for r in records)

    index = SentenceIndex(Modality.XRAY)
    index.add_all()
    after_kills = contents()
    index.rebuild()
    assert after_kills == contents()


def _report(deaths: Counter, work) -> None:
    from clinic_app.jobs.models import Job

    for kind in KINDS:
        print(f"{kind:<10} server {deaths[kind, 'server']:>3}   worker {deaths[kind, 'worker']:>3}")
    resumed = Job.objects.filter(attempts__gt=1).count()
    print(
        f"{deaths.total()} kills lost and doubled nothing: {len(work.jobs)} jobs ({resumed} resumed), "
        f"{len(work.names):,} patients, {len(work.films)} studies, {len(work.signed)} signed reports, "
        f"{len(work.trials)} trials and {work.head.position:,} chained events."
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--kills", type=int, default=50)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--postgresql", action="store_true", help="on a throwaway PostgreSQL and Redis")
    options = parser.parse_args()
    sys.stdout.reconfigure(line_buffering=True)
    with ExitStack() as stack:
        folder, environment = Path(stack.enter_context(tempfile.TemporaryDirectory())), None
        if options.postgresql:
            from tests.services.servers import started

            environment = stack.enter_context(started())[0].new_clinic()
        processes.set_up_clinic(folder / "clinic", environment)
        try:
            campaign(folder, options.kills, options.seed)
        except BaseException:
            print("".join(log.read_text() for log in folder.glob("log"))[-6000:], file=sys.stderr)
            raise


if __name__ == "__main__":
    main()
