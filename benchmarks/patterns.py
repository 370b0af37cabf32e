"""Look for regular expressions whose time grows faster than their input: python -m benchmarks.patterns

It runs the fuzzers' examples, some of them stretched, to learn how each of our patterns is called and with how long a
text. Then it builds, from each pattern's own repeats, the texts that should make it backtrack most.
"""

import re
import signal
import sys
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from random import Random
from re import _parser

ROOT = str(Path(__file__).parents[1])
STRETCH = 1500
LONG, LONG_SECONDS = 8000, 0.03  # A linear pattern takes under a millisecond, and a quadratic one a tenth of a second.
SHORT = 200  # For a pattern that was given no long text. Any that is exponential shows at this length.
CHARACTERS = " 1a\nA.,-/:(_*#x"


class Watched:
    """A compiled pattern that notes the longest text given to each of its methods."""

    def __init__(self, compiled: re.Pattern, place: str) -> None:
        self.compiled, self.place, self.longest = compiled, place, {}

    def __getattr__(self, name: str):
        if not callable(found := getattr(self.compiled, name)):
            return found

        def noting(*arguments, **options):
            text, *bounds = arguments[1:2] if name.startswith("sub") else arguments[: 1 if name == "split" else 3]
            start, end, *_ = *(bounds or [0]), len(text)
            self.longest[name] = max(self.longest.get(name, 0), min(end, len(text)) - start)
            return found(*arguments, **options)

        return noting


def watch() -> dict[re.Pattern, Watched]:
    watched, compile_pattern = {}, re._compile

    def compile_and_watch(pattern, flags):
        compiled, caller = compile_pattern(pattern, flags), sys._getframe(2)
        name = caller.f_code.co_filename.removeprefix(ROOT)
        if not name.startswith(("/ml/", "/clinic_app/")) or isinstance(compiled.pattern, bytes):
            return compiled
        return watched.setdefault(compiled, Watched(compiled, f"{name[1:]}:{caller.f_lineno}"))

    re._compile = compile_and_watch
    return watched


def exercise() -> None:
    from ml.errors import BadInput
    from tests.fuzzing.targets import TARGETS

    random = Random(0)
    for target in TARGETS.values():
        for example in random.sample(target.examples(), min(150, len(target.examples()))):
            stretched = re.compile(rb"\b(?=\w)").split(example)
            for _ in range(1 + len(example) // 40):
                at = random.randrange(len(stretched))
                with suppress(BadInput):
                    filler = random.choice((b"a", b"1", b"a ", b"- ")) * STRETCH if random.random() < 0.3 else b""
                    target.run(b"".join([*stretched[:at], filler, *stretched[at:]]))


def repeats(nodes: list, before: str = "") -> Iterator[tuple[str, str]]:
    """For each unbounded repeat, a text that leads up to it and one that it repeats."""
    for node in nodes:
        kind, value = node[0].name, node[1]
        if kind.endswith("_REPEAT") and value[1] > LONG:
            yield from ((before, unit) for unit in {sample(value[2], first) for first in " \n1a-"} if unit)
        inner = value[1] if kind == "BRANCH" else [value[-1]] if kind.endswith(("_REPEAT", "PATTERN", "ASSERT")) else []
        for part in inner:
            yield from repeats(part, before)
        before += sample([node])


def sample(nodes: list, preferred: str = "") -> str:
    """A short text that matches, look-arounds aside."""
    text = ""
    for node in nodes:
        kind, value = node[0].name, node[1]
        if kind == "LITERAL":
            text += chr(value)
        elif kind in ("IN", "ANY", "NOT_LITERAL"):
            one = re._compiler.compile(_parser.SubPattern(_parser.State(), [node]))
            text += next(filter(one.match, preferred + CHARACTERS + "".join(map(chr, range(128)))), "")
        elif kind.endswith("_REPEAT"):
            text += sample(value[2], preferred) * value[0]
        elif kind in ("BRANCH", "SUBPATTERN"):
            text += sample(value[1][0] if kind == "BRANCH" else value[-1], preferred)
    return text


def slowest(watched: Watched) -> tuple[float, str]:
    worst, pattern = (0.0, ""), watched.compiled
    found = set(repeats(_parser.parse(pattern.pattern, pattern.flags)))
    for method, seen in (watched.longest or {"search": 0}).items():
        length = LONG if seen >= STRETCH else SHORT
        run = getattr(pattern, method if method.endswith("match") else "findall")
        for before, unit in found:
            for lead, repeated in ((before, unit), ("", before + unit)):
                began = time.process_time()
                signal.setitimer(signal.ITIMER_VIRTUAL, 20 * LONG_SECONDS)
                with suppress(KeyboardInterrupt):
                    run(lead + repeated * (length // len(repeated)) + "\1é\n\1")
                signal.setitimer(signal.ITIMER_VIRTUAL, 0)
                worst = max(worst, (time.process_time() - began, f"{method} of {length:,}: {lead!r} + {repeated!r}…"))
                if worst[0] > LONG_SECONDS:
                    return worst
    return worst


def main() -> None:
    watched = watch()
    exercise()
    signal.signal(signal.SIGVTALRM, signal.default_int_handler)
    slow = [(each, *worst) for each in list(watched.values()) if (worst := slowest(each))[0] > LONG_SECONDS]
    for each, seconds, how in slow:
        print(f"{each.place}: {seconds:.2f} s in {how}\n    {each.compiled.pattern[:150]}")
    print(
        f"{len(watched)} patterns, {sum(bool(each.longest) for each in watched.values())} seen in use, {len(slow)} slow"
    )
    sys.exit(bool(slow))


if __name__ == "__main__":
    main()
