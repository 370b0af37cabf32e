"""Run schemathesis against a throwaway clinic on loopback: python -m benchmarks.api_fuzz [--examples 20] [OPTION ...]

Each role tries every operation that it may use. A fault is a 500, no answer in a minute, an answer that the schema
does not describe, or a job that the requests queued and that then fails unexpectedly. Other options go to schemathesis.
"""

import argparse
import json
import os
import re
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import django

CONFIGURATION = """
hooks = "tests.fuzzing.hooks"
continue-on-failure = true
request-timeout = 60
rate-limit = "2500/m"
warnings = false
generation = { database = "none", no-shrink = true, with-security-parameters = false }

[checks]
enabled = false
not_a_server_error = { enabled = true, expected-statuses = ["2xx", "4xx", 503] }
status_code_conformance.enabled = true
content_type_conformance.enabled = true
response_schema_conformance.enabled = true
"""


def operations_for(role: str, schema: dict) -> set[str]:
    from django.urls import resolve

    from clinic_app.accounts.roles import ABILITIES

    allowed = set()
    for path, operations in schema["paths"].items():
        view = resolve(re.sub(r"\{\w+\}", "1", path.replace("{modality}", "xray"))).func
        for method, operation in operations.items():
            if view.cls.abilities[view.actions[method]] in ABILITIES[role]:
                allowed.add(operation["operationId"])
    return allowed


def explore(folder: Path, url: str, tokens: dict[str, str], options: list[str]) -> bool:
    """The values at each field's bounds are the same for every role, so only one sends them."""
    from django.core.management import call_command

    call_command("spectacular", format="openapi-json", file=str(schema := folder / "schema.json"))
    (configuration := folder / "schemathesis.toml").write_text(CONFIGURATION)
    command = [
        sys.executable,
        "-m",
        "schemathesis.cli",
        f"--config-file={configuration}",
        "run",
        schema,
        f"--url={url}",
    ]
    covered, has_faults = set(), False
    for role, token in tokens.items():
        allowed = operations_for(role, json.loads(schema.read_text()))
        for phases, operations in (("coverage,fuzzing", allowed - covered), ("fuzzing", allowed & covered)):
            if chosen := [f"--include-operation-id={operation}" for operation in sorted(operations)]:
                print(f"\n{role}: {phases} on {len(chosen)} operations", flush=True)
                as_role = [f"--header=Authorization: Bearer {token}", f"--phases={phases}"]
                has_faults |= bool(subprocess.call([*command, *as_role, *chosen, *options]))
        covered |= allowed
    return has_faults


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--examples", type=int, default=20, help="random requests for each operation and role")
    given, options = parser.parse_known_args()
    os.environ["DJANGO_SETTINGS_MODULE"] = "tests.settings"  # A new data folder, no real services and no registry.
    os.environ.pop("COHORTSCRIBE_TEST_SERVICES", None)
    django.setup()
    from django.core.management import call_command

    from tests.fuzzing.clinic import furnish, work

    call_command("migrate", verbosity=0)
    with TemporaryDirectory() as folder:
        tokens = furnish(Path(folder))
        serve = [sys.executable, "-m", "clinic_app", "serve", "--port=0", "--no-worker"]
        environment = os.environ | {"DJANGO_SETTINGS_MODULE": "clinic_app.settings"}
        with subprocess.Popen(serve, env=environment, stdout=subprocess.PIPE, text=True) as server:
            try:
                url = next(found[0] for line in server.stdout if (found := re.search(r"http://127[\d.:]+", line)))
                has_faults = explore(Path(folder), url, tokens, [f"--max-examples={given.examples}", *options])
            finally:
                server.terminate()
    print("Jobs that failed unexpectedly:", failed := work())
    sys.exit(has_faults or bool(failed))


if __name__ == "__main__":
    main()
