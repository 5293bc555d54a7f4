"""What 10,000 unlabelled texts add to `textcnn train` on 200 labelled rows. Needs Unix."""

import tempfile
from pathlib import Path
from random import Random

from benchmarks.scale import train
from benchmarks.workload import Table, read_rows
from textcnn.data.files.spreadsheet import write_csv

LABELLED_ROWS, POOL_TEXTS = 200, 10_000
ON_CPU = "trainer.accelerator=cpu"


def measure() -> Table:
    table = [["`textcnn train` on 200 labelled rows", "Without a pool", "With 10,000 texts", "The pool adds"]]
    for name, dataset in {"Banking77": "banking77", "MR": "mr"}.items():
        rows = Random(0).sample(read_rows(dataset), LABELLED_ROWS + POOL_TEXTS)
        labelled = [(row.text, row.labels[0]) for row in rows[:LABELLED_ROWS]]
        pool = [row.text for row in rows[LABELLED_ROWS:]]
        if len(table) == 1:  # Downloads the encoders and compiles the kernels, which a machine does once.
            _seconds_with_pool(labelled, pool[:100])
        _, without_pool, _ = train(labelled, ON_CPU)
        with_pool = _seconds_with_pool(labelled, pool)
        table.append([name, *(f"{seconds:.0f} s" for seconds in (without_pool, with_pool, with_pool - without_pool))])
    return table


def _seconds_with_pool(labelled: list[tuple[str, str]], pool: list[str]) -> float:
    """Without `teacher.cache`, so that every text is encoded."""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "pool.csv")
        write_csv(path, [["text"], *([text] for text in pool)])
        _, seconds, _ = train(labelled, ON_CPU, f"dataset.unlabelled={path}")
    return seconds
