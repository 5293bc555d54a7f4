"""Raw texts to labels from Python, on one thread each, against fastText's binding. The models never saw the texts."""

import subprocess
from functools import partial
from pathlib import Path

import fasttext
from threadpoolctl import threadpool_limits

import textcnn
from benchmarks.cases import Case, write_lines
from benchmarks.workload import Table, medians, timed

LONG = 20  # short texts, joined into a long one
PASSES = 20  # for the fasttext program, so that its start is a small part of its time
COLUMNS = {
    "cached": "Cached",
    "warm": "Warm",
    "cold": "Cold",
    "one_cached": "One a call, cached",
    "one_warm": "One a call, warm",
}


def measure(folder: Path) -> Table:
    english, chinese = Case("mr", folder), Case("waimai", folder, is_chinese=True)
    cases = [
        ("English, 2 classes", english, 1),
        ("English, long", english, LONG),
        ("English, 77 classes", Case("banking77", folder), 1),
        ("German", Case("germeval", folder), 1),
        ("Chinese", chinese, 1),
        ("Chinese, long", chinese, LONG),
    ]
    table = [["", "Characters", "Folder", "fastText", *COLUMNS.values(), "Cached, against the program"]]
    for name, case, joined in cases:
        megabytes = sum(file.stat().st_size for file in case.model.iterdir()) / 1e6
        short = [row.text for row in case.unseen_rows]
        texts = [" ".join(short[first : first + joined]) for first in range(0, len(short), joined)]
        with threadpool_limits(1):
            micros = {key: seconds / len(texts) * 1e6 for key, seconds in _time(case, texts).items()}
        peers = {key: micros["one_peer" if key.startswith("one") else "peer"] for key in COLUMNS}
        cells = [f"{micros[key]:.1f} µs, {peers[key] / micros[key]:.2f}x" for key in COLUMNS]
        cells.append(f"{micros['program'] / micros['cached']:.2f}x")
        characters = sum(map(len, texts)) // len(texts)
        table.append([name, f"{characters:,}", f"{megabytes:.1f} MB", f"{micros['peer']:.1f} µs", *cells])
    return table


def _time(case: Case, texts: list[str]) -> dict[str, float]:
    peer = fasttext.load_model(str(case.fasttext_model))
    cached = textcnn.load(case.model)

    def warm() -> textcnn.Predictor:
        """As after some time in service: it has met other texts, but not these."""
        model = textcnn.load(case.model).warm_up()
        model.predict([row.text for row in case.training_rows])
        return model

    def peer_predict(batch: list[str]) -> object:
        return peer.predict(case.for_fasttext(batch))

    def together(predict) -> float:
        return timed(partial(predict, texts))()

    def one_a_call(predict) -> float:
        return timed(lambda: [predict([text]) for text in texts])()

    repeated = medians(
        9,
        peer=lambda: together(peer_predict),
        cached=lambda: together(cached.predict),
        one_peer=lambda: one_a_call(peer_predict),
        one_cached=lambda: one_a_call(cached.predict),
    )
    fresh = medians(
        3,
        program=lambda: (_program_seconds(case, texts * PASSES) - _program_seconds(case, [])) / PASSES,
        cold=lambda: together(textcnn.load(case.model).predict),
        warm=lambda: together(warm().predict),
        one_warm=lambda: one_a_call(warm().predict),
    )
    return repeated | fresh


def _program_seconds(case: Case, texts: list[str]) -> float:
    """`fasttext predict` on a file that is segmented already."""
    lines = write_lines(case.for_fasttext(texts), case.folder / "lines.txt")
    command = ["fasttext", "predict", case.fasttext_model, lines]
    return timed(partial(subprocess.run, command, check=True, stdout=subprocess.DEVNULL))()
