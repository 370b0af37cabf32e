"""Small changes to sound input that keep enough of its shape to reach deep into a parser."""

import json
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from random import Random

NUMBERS = [
    *("0", "-0", "-1", "00", "1", "12", "13", "31", "99", "1000", "0001", "1899", "9999", "65536", "2147483648"),
    *("1e308", "1e-320", "1e999", "nan", "inf", ".", "1.", ".5", "1,234", "1.2.3", "9" * 20, "9" * 400, "9" * 5000),
    *("0." + "0" * 400 + "1", "²", "½", "٣", "１２", "Ⅳ", "①", "2024-02-30", "0000-00-00", "9998-12-31", "29/02/1900"),
]
# Letters whose other case is longer or is ASCII, signs that look like others, and what no database stores.
SIGNS = [
    *"İıſKßﬁΣ\0\t\r\n\x0b\x1c\x85\xa0\u2028\u200b\ufeff\ufffd\u0301😀",
    *"()[]{}<>≤≥=+-–*/\\^%.,:;'\"#_|~&",
    "\n\n* ",
]
JSON_VALUES = [None, True, False, 0, -1, 1.5, 1e308, 2**63, "", " ", "x", [], {}, [[]], [None], [{}], ["x"], {"x": 1}]
PIECES = re.compile(r"\d+(?:\.\d+)?|[^\W\d]+|\s+|.", re.DOTALL)


@dataclass(frozen=True)
class Target:
    """`run` may raise `BadInput`. Anything else that it raises is a fault."""

    examples: Callable[[], Sequence[bytes]]
    mutated: Callable[[bytes, bytes, Random], bytes]
    run: Callable[[bytes], None]


def mutated_text(text: str, donor: str, random: Random) -> str:
    """Words, numbers and signs are dropped, repeated, made extreme or taken from the `donor`."""
    pieces, donated = PIECES.findall(text) or [""], PIECES.findall(donor) or [""]
    for _ in range(random.randint(1, 3)):
        at, taken = random.randrange(len(pieces) + 1), random.randrange(len(donated))
        span = slice(at, at + random.choice((1, 1, 2, 3, 8)))
        numbers = [place for place, piece in enumerate(pieces) if piece[:1].isdigit()]
        match random.randrange(9):
            case 0:
                del pieces[span]
            case 1:
                pieces[span] *= random.choice((2, 2, 3, 3, 10, 10, 40, 400))
            case 2:
                pieces.insert(at, random.choice(SIGNS))
            case 3 if numbers:
                pieces[random.choice(numbers)] = random.choice(NUMBERS)
            case 4:
                respelled = random.choice((str.upper, str.title, _with_lookalikes))
                pieces[span] = map(respelled, pieces[span])
            case 5:
                pieces[at:] = donated[taken:]
            case 6:
                pieces[span] = donated[taken : taken + random.randint(1, 8)]
            case _:
                pieces[at:at] = donated[taken : taken + random.randint(1, 8)]
    return "".join(pieces)


def _with_lookalikes(word: str) -> str:
    """These match their ASCII twins in a pattern that ignores case, but are not found under them in a table."""
    return word.translate(str.maketrans("iIsk0123456789", "ıİſK٠١٢٣٤٥٦٧٨٩"))


def mutated_json(document: object, donor: object, random: Random) -> object:
    """One value is dropped, wrapped, of another type, or replaced by a part of the `donor`."""
    holder = [document]
    parent, key = random.choice(_places(holder))
    other, other_key = random.choice(_places([donor]))
    match random.randrange(7):
        case 0 if parent is not holder:
            del parent[key]
        case 1:
            parent[key] = json.loads(json.dumps(random.choice(JSON_VALUES)))
        case 2:
            for _ in range(random.choice((1, 1, 1, 300))):
                parent[key] = [parent[key]]
        case 3 | 4 if isinstance(parent[key], str):
            parent[key] = mutated_text(parent[key], str(other[other_key])[:200], random)
        case 5 if isinstance(parent, dict):
            parent[str(other_key)] = other[other_key]
        case _:
            parent[key] = other[other_key]
    return holder[0]


def _places(root: list) -> list[tuple]:
    places, waiting = [], [root]
    for parent in waiting:
        for key in parent if isinstance(parent, dict) else range(len(parent)):
            places.append((parent, key))
            waiting += [parent[key]] if isinstance(parent[key], dict | list) else []
    return places


def mutated_table(text: str, donor: str, random: Random) -> str:
    """One cell is emptied, made extreme or replaced, or a row is added with such a cell."""
    rows = [re.split(r"([,;\t])", line) for line in text.split("\n")]
    row = random.choice(rows)
    if random.random() < 0.3:
        rows.insert(random.randint(1, len(rows)), row := list(row))
    at, donated = random.randrange(0, len(row), 2), random.choice(re.split(r"[,;\t\n]", text + donor))
    row[at] = random.choice(("", donated, donated, random.choice(NUMBERS), mutated_text(row[at], donated, random)))
    return "\n".join(map("".join, rows))


def mutated_bytes(content: bytes, random: Random) -> bytes:
    """Bytes are overwritten in place, as fields of a fixed width must be, or the end is cut off."""
    at = random.randrange(min(len(content), random.choice((256, 1024, 2**20))) + 1)
    field = random.choice(NUMBERS).encode()[:8].ljust(8)
    at, patch = random.choice(((at, random.randbytes(1)), (at, b"\xff\xff\xff\x7f"), (at - at % 4, field)))
    return content[:at] if random.random() < 0.05 else content[:at] + patch + content[at + len(patch) :]
