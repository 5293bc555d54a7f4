"""Every way to predict, on a small and a large input. No model is given a text that it has seen before."""

import contextlib
import runpy
import tempfile
from collections.abc import Callable, Iterator
from itertools import chain, cycle
from pathlib import Path

import fasttext
from threadpoolctl import threadpool_limits

import textcnn
from benchmarks.cases import Case, write_lines
from benchmarks.races import Race, run_races, shell, write_labelled
from benchmarks.workload import Table, read_rows

LINES = 100_000
OTHER_CORPORA = ("ag_news_small", "goemotions", "banking77", "subj", "trec", "cr", "mpqa")
SINGLES, BATCH = 100, 500  # MR's unseen fifth has enough for these single texts, and then for four such batches.


def measure(folder: Path) -> Table:
    case = Case("mr", folder)
    with tempfile.TemporaryDirectory() as work, contextlib.chdir(work):
        _write_inputs(case)
        return run_races(chain(_from_a_shell(case), _from_python(case)))


def _write_inputs(case: Case) -> None:
    Path("model").symlink_to(case.model)
    Path("model.bin").symlink_to(case.fasttext_model)
    of_mr = {row.text for row in case.rows}
    others = dict.fromkeys(" ".join(row.text.split()) for name in OTHER_CORPORA for row in read_rows(name))
    texts = [text for text in others if text and text not in of_mr][:LINES]
    write_lines(texts, Path("lines.txt"))
    write_lines([case.unseen_rows[0].text], Path("one.txt"))
    write_labelled(case, "small", case.unseen_rows[:200])
    write_labelled(case, "unseen", case.unseen_rows)
    # Only the time counts, so any of MR's labels will do.
    write_labelled(case, "large", [row._replace(text=text) for text, row in zip(texts, cycle(case.rows))])


def _from_a_shell(case: Case) -> Iterator[Race]:
    def predict(name: str, size: str, arguments: str, file: str, one_core: bool = False, rounds: int = 3) -> Race:
        ours = shell(f"textcnn predict model {arguments}", one_core)
        peer = shell(f"fasttext predict model.bin {file}", one_core)
        return Race(name, size, ours, "`fasttext predict`", peer, rounds)

    lines, rows, unseen = f"{LINES:,} lines", f"{LINES:,} rows", f"{len(case.unseen_rows):,} rows"
    yield predict("`textcnn predict`", "1 line", "one.txt", "one.txt")
    yield predict("`textcnn predict`, one core", lines, "lines.txt", "lines.txt", one_core=True)
    yield predict("`textcnn predict`", lines, "lines.txt", "lines.txt")
    yield predict("`textcnn predict -o OUT.csv`", rows, "large.csv -o out.csv", "lines.txt", rounds=0)
    yield predict("`textcnn predict --explain`", unseen, "unseen.csv --explain", "unseen.txt", rounds=0)
    for size, name in (("200 rows", "small"), (rows, "large")):
        ours, peer = shell(f"textcnn evaluate model {name}.csv"), shell(f"fasttext test model.bin {name}.txt")
        yield Race("`textcnn evaluate`", size, ours, "`fasttext test`", peer, rounds=0)

    load = shell("""python -c 'import textcnn; textcnn.load("model")'""")
    load_peer = shell("""python -c 'import fasttext; fasttext.load_model("model.bin")'""")
    yield Race("`load`, with Python's start", "", load, "fastText's", load_peer)


def _from_python(case: Case) -> Iterator[Race]:
    training, texts = [row.text for row in case.training_rows], [row.text for row in case.unseen_rows]
    estimator = textcnn.TextClassifier().fit(training, [row.labels[0] for row in case.training_rows])
    model, explainer, peer = textcnn.load("model"), textcnn.load("model"), fasttext.load_model("model.bin")
    for each in (estimator, model, explainer):  # As after some time in service.
        each.predict(training)
    shell("textcnn export model model.onnx")()
    onnx = runpy.run_path("model_example.py")["predict"]

    singles = [[text] for text in texts[:SINGLES]]
    batches = [texts[first : first + BATCH] for first in range(SINGLES, len(texts) - BATCH, BATCH)]
    with threadpool_limits(1):
        for size, inputs in (("1 text", singles), (f"{BATCH} texts", batches)):
            for name, predict in (("`TextClassifier.predict`", estimator.predict), ("The ONNX example", onnx)):
                ours, theirs = _in_turn(predict, inputs), _in_turn(peer.predict, inputs)
                yield Race(name, size, ours, "fastText's", theirs, rounds=len(inputs) - 1)
        for size, inputs in (("1 sentence", singles), (f"{BATCH} sentences", batches)):
            joined = [" ".join(sentences) for sentences in inputs]
            ours, theirs = _in_turn(explainer.explain, joined), _in_turn(model.predict, [[text] for text in joined])
            yield Race("`explain`", size, ours, "`predict`", theirs, rounds=len(inputs) - 1)


def _in_turn(function: Callable[..., object], inputs: list) -> Callable[[], object]:
    """Each call takes the next input, so that no round finds its texts in the token cache."""
    remaining = iter(inputs)
    return lambda: function(next(remaining))
