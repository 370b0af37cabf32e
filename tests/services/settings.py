"""The tests' settings on PostgreSQL and Redis, which are started here: `pytest --ds tests.services.settings`."""

import atexit
import os
from contextlib import ExitStack

from tests.services import servers

if "COHORTSCRIBE_TEST_SERVICES" not in os.environ:  # Parallel processes inherit it.
    _stack = ExitStack()
    atexit.register(_stack.close)
    _services, *_ = _stack.enter_context(servers.started())
    os.environ["COHORTSCRIBE_TEST_SERVICES"] = f"{_services.postgresql_url} {_services.redis_url}"

from tests.settings import *  # noqa: F403
