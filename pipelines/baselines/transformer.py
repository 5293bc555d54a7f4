"""`python pipelines/baselines/transformer.py OVERRIDE...`: a fine-tuned transformer, on the split of `textcnn train`.

Nothing is tuned. Like the recipe's last fit, it trains on the validation rows too.
"""

import sys
import tempfile
from pathlib import Path

import peers

from textcnn import console
from textcnn.config.compose import compose_settings
from textcnn.config.convert import to_yaml
from textcnn.config.schema import TeacherSettings
from textcnn.runtime.files import whole_folder, write_json
from textcnn.runtime.task import SingleLabel
from textcnn.stages import preprocess
from textcnn.stages.store import read_columns, read_splits
from textcnn.studies.fits import describe_accuracy
from textcnn.teacher.encoding import choose_device
from textcnn.teacher.finetuned import FineTunedClassifier

E5_SMALL = TeacherSettings(max_tokens=128, epochs=2, lr=1e-4, batch_size=32).for_language("en")


def main(*overrides: str) -> None:
    settings = compose_settings(list(overrides))
    with tempfile.TemporaryDirectory() as folder, whole_folder(Path(settings.output)) as output:
        work = Path(folder)
        preprocess.run(settings, work)
        (texts, labels), [split] = peers.read_rows(work), read_splits(work / "preprocess/splits")
        task, rows = SingleLabel(range(labels.max() + 1)), split.for_refit().train
        model = FineTunedClassifier(E5_SMALL, task, choose_device(settings))
        model.fit(texts[rows], labels[rows], settings.seed)
        is_right = model.logits(texts[split.test]).argmax(1) == labels[split.test]
        write_json(output / "fits.json", describe_accuracy(read_columns(work / "preprocess/rows"), [split], [is_right]))
        (output / "config.yaml").write_bytes(to_yaml(settings).encode())


if __name__ == "__main__":
    with console.command():
        main(*sys.argv[1:])
