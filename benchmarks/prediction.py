"""Raw texts to labels from Python, on one thread each, against fastText's binding. The models never saw the texts."""

from functools import partial
from pathlib import Path

import fasttext
from threadpoolctl import threadpool_limits

import textcnn
from benchmarks.cases import Case
from benchmarks.workload import Table, medians, timed

LONG = 20  # short texts, joined into a long one
COLUMNS = {"warm": "Warm", "cold": "Cold", "one_warm": "One a call, warm"}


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
    table = [["", "Characters", "Folder", "fastText", *COLUMNS.values()]]
    for name, case, joined in cases:
        megabytes = sum(file.stat().st_size for file in case.model.iterdir()) / 1e6
        short = [row.text for row in case.unseen_rows]
        texts = [" ".join(short[first : first + joined]) for first in range(0, len(short), joined)]
        with threadpool_limits(1):
            micros = {key: seconds / len(texts) * 1e6 for key, seconds in _time(case, texts).items()}
        peers = {key: micros["one_peer" if key.startswith("one") else "peer"] for key in COLUMNS}
        cells = [f"{micros[key]:.1f} µs, {peers[key] / micros[key]:.2f}x" for key in COLUMNS]
        characters = sum(map(len, texts)) // len(texts)
        table.append([name, f"{characters:,}", f"{megabytes:.1f} MB", f"{micros['peer']:.1f} µs", *cells])
    return table


def _time(case: Case, texts: list[str]) -> dict[str, float]:
    peer = fasttext.load_model(str(case.fasttext_model))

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

    # fastText caches nothing. textcnn caches tokens, so each round has a new predictor.
    return medians(
        3,
        peer=lambda: together(peer_predict),
        cold=lambda: together(textcnn.load(case.model).predict),
        warm=lambda: together(warm().predict),
        one_peer=lambda: one_a_call(peer_predict),
        one_warm=lambda: one_a_call(warm().predict),
    )
