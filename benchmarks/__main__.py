"""Times every feature through every interface, on a small input and a large one. docs/figures.md has the method."""

import argparse
import os
import sys
import time
from pathlib import Path

from benchmarks import table
from benchmarks.harness import PEER_VARIABLE, SERVICES_VARIABLE, Size, apart
from benchmarks.inputs.cache import FOLDER
from benchmarks.suites import SUITES, run_suite


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser("python -m benchmarks", description=__doc__)
    parser.add_argument("--only", nargs="+", choices=SUITES, default=SUITES, metavar="SUITE", help=", ".join(SUITES))
    parser.add_argument("--size", choices=["small", "large"], help="only that input")
    parser.add_argument("--all", action="store_true", help="every route, and not just each feature's slowest")
    parser.add_argument("--cpu", action="store_true", help="CPU time in place of the clock's, for a busy machine")
    parser.add_argument("--peer", type=Path, metavar="FOLDER", help="where PyTrial is installed")
    parser.add_argument("--services", action="store_true", help="on a throwaway PostgreSQL and Redis")
    return parser.parse_args()


def main() -> None:
    options = parse_options()
    sizes = [Size[options.size.upper()]] if options.size else list(Size)
    os.environ.update(DJANGO_SETTINGS_MODULE="clinic_app.settings", COHORTSCRIBE_REGISTRY="")
    os.environ.update({SERVICES_VARIABLE: "1" * options.services, PEER_VARIABLE: str(options.peer or "")})
    figures, failed, clock = [], [], table.by_cpu_time if options.cpu else table.by_the_clock
    FOLDER.mkdir(exist_ok=True)
    for name in options.only:
        began = time.perf_counter()
        found, is_complete = apart(run_suite, name, sizes)
        figures, failed = figures + found, failed + [name] * (not is_complete)
        print(f"{name}: {time.perf_counter() - began:.0f} s, load average {os.getloadavg()[0]:.1f}", file=sys.stderr)
        (FOLDER / "every-route.md").write_text(table.markdown(figures, clock, lists_all=True))
    print(table.markdown(figures, clock, lists_all=options.all))
    print(*table.gaps(figures, clock), f"Every route is in {FOLDER / 'every-route.md'}", sep="\n", file=sys.stderr)
    if failed:
        sys.exit(f"These did not finish: {', '.join(failed)}")


if __name__ == "__main__":
    main()
