"""Find the terms that a code stands for."""

from collections import defaultdict
from collections.abc import Iterable

from ml.errors import BadInput
from ml.language.terms import Entry
from ml.records import Code, System

_LONGEST_CODE = 7
_NESTED = {System.ICD10, System.ICD9, System.ICD10_PROCEDURE, System.ICD9_PROCEDURE}


class CodeIndex:
    """An ICD code also stands for every longer code that begins with it; other codes match whole."""

    def __init__(self, entries: Iterable[Entry]) -> None:
        self._ids: dict[tuple[System, str], list[str]] = defaultdict(list)
        self._left_out: dict[tuple[System, str], list[str]] = defaultdict(list)
        for entry in entries:
            self._ids[System.TERM, entry.term.id].append(entry.term.id)
            for system, written in entry.codes.items():
                for item in written:
                    table = self._left_out if item.startswith("!") else self._ids
                    for value in _spelt_out(item.lstrip("!")) if system in _NESTED else [item]:
                        table[system, value].append(entry.term.id)

    def ids_of(self, code: Code) -> set[str]:
        if code.system not in _NESTED:
            return set(self._ids.get((code.system, code.value.strip()), ()))
        value = _undotted(code.value)
        ids: set[str] = set()
        for length in range(1, min(len(value), _LONGEST_CODE) + 1):
            ids.update(self._ids.get((code.system, value[:length]), ()))
            ids.difference_update(self._left_out.get((code.system, value[:length]), ()))
        return ids


def _undotted(code: str) -> str:
    return code.strip().upper().replace(".", "")


def _spelt_out(item: str) -> list[str]:
    """Each code of a range such as "I20-I25", whose ends differ only in their digits."""
    first, _, last = _undotted(item).partition("-")
    if not last:
        return [first]
    letter = first[0] if first[0].isalpha() else ""
    if len(first) != len(last) or not last.startswith(letter):
        raise BadInput(f"The ends of the code range {item} must have the same letter and length. Split it in two.")
    low, high = first.removeprefix(letter), last.removeprefix(letter)
    return [f"{letter}{number:0{len(low)}}" for number in range(int(low), int(high) + 1)]
