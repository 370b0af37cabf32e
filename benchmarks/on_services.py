"""Runs another benchmark on a throwaway PostgreSQL and Redis, with PostgreSQL's own default settings.

python -m benchmarks.on_services importing [--patients N]
"""

import os
import subprocess
import sys

from tests.services import servers

if __name__ == "__main__":
    name, *options = sys.argv[1:]
    with servers.started(is_durable=True) as (services, *_):
        environment = os.environ | services.new_clinic() | {"COHORTSCRIBE_THROWAWAY_SERVICES": "1"}
        sys.exit(subprocess.call([sys.executable, "-m", f"benchmarks.{name}", *options], env=environment))
