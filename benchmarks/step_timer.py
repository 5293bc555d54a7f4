"""Times an epoch of the recipe under each set of overrides. It is run as a script, on any version of textcnn."""

import json
import sys
import time
from math import ceil
from unittest.mock import patch

import textcnn

BATCH = 50


def time_step(texts: list[str], labels: list[str], overrides: list[str]) -> dict[str, object]:
    from pytorch_lightning import Trainer

    def timed_fit(trainer: Trainer, module: object, *arguments: object, **options: object) -> None:
        start = time.perf_counter()
        fit(trainer, module, *arguments, **options)
        result["seconds"] = (time.perf_counter() - start) / ceil(len(texts) / BATCH)
        result["table"] = list(module.network.embedding.tuned.shape)
        result["regions"] = module.network.settings.regions

    fit, result = Trainer.fit, {}
    overrides = ["protocol.validation=0", "trainer.refit=false", *overrides]
    with patch.object(Trainer, "fit", timed_fit):
        textcnn.TextClassifier(max_epochs=1, batch_size=BATCH, overrides=overrides).fit(texts, labels)
    return result


if __name__ == "__main__":
    texts, labels = json.load(sys.stdin)
    variants = [argument.split() for argument in sys.argv[1:]]
    time_step(texts[::20], labels[::20], variants[0])  # Downloads, encodes and compiles what a machine does once.
    print(json.dumps([time_step(texts, labels, overrides) for overrides in variants]))
