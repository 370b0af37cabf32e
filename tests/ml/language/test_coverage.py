import gzip
import json

from ml.figures import Setup
from ml.language.coverage import tables


def test_coverage_counts_whole_and_partial_names_by_area(tmp_path):
    marked = [{"type": "Condition", "text": text} for text in ("asthma", "wheezy asthma", "wibble", "COPD")]
    trials = [
        {"nct_id": f"T{n}", "text": "asthma", "title": "Asthma", "conditions": ["Asthma"], "entities": marked}
        for n in range(20)
    ]
    for name in ("parses/chia", "parses/lct", "trials/registry", "judgements/trials"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / f"{name}.jsonl.gz").write_bytes(gzip.compress("\n".join(map(json.dumps, trials)).encode()))
    rows = [
        next(row for row in table.rows if row[0] == "respiratory")
        for split in ("train", "test")
        for table in tables(Setup(tmp_path, split))
    ]
    assert [(row[2], row[3], row[5]) for row in rows] == [(0.5, 0.75, 1.0)] * 2
    assert sum(row[1] for row in rows) == 80
