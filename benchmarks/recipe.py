"""Time and peak memory of `textcnn train FILE` as users type it, on a large file. Needs Unix."""

from benchmarks.scale import MIXED_SENTENCES, synthetic, train
from benchmarks.workload import Table


def measure() -> Table:
    train(synthetic(100, [1]))  # Downloads and encodes the common words, which a machine does once.
    metrics, seconds, peak = train(synthetic(300_000, MIXED_SENTENCES))
    figures = f"{metrics['epochs']}", f"{metrics['train_seconds']:.0f} s", f"{seconds:.0f} s", f"{peak / 1e9:.2f} GB"
    return [
        ["The recipe", "Epochs a fit", "`train_seconds`", "Whole command", "Peak memory"],
        ["300,000 rows of mixed length", *figures],
    ]
