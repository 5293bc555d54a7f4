"""`textcnn calibrate`: writes a copy of a model that answers only where it is precise enough."""

import json
import logging
from argparse import Namespace
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path

from textcnn.abstention import CONFIDENCE, calibrate
from textcnn.commands.held_out import read_model_for, read_rows
from textcnn.commands.texts import read_texts
from textcnn.runtime.errors import require
from textcnn.runtime.folder import check_new_folder, save_model

log = logging.getLogger(__name__)


def run(arguments: Namespace) -> None:
    check_new_folder(arguments.output)
    model = read_model_for(arguments, arguments.model)
    _, texts, labels, *_ = zip(*read_rows(arguments, model), strict=True)
    off_topic = _read_off_topic(arguments.off_topic, arguments.column or model.columns) if arguments.off_topic else []
    model, trials = calibrate(model, texts, labels, arguments.precision, off_topic)
    assert model.policy
    save_model(model, arguments.output)

    answered, is_off_topic = trials.answered(model.policy), trials.is_off_topic
    log.info("%s answers %.1f%% of the labelled rows.", arguments.output, 100 * answered[~is_off_topic].mean())
    log.info("On texts like these, its precision is at least %g, with %s confidence.", arguments.precision, CONFIDENCE)
    if is_off_topic.any():
        log.info(
            "It answers %.1f%% of the off-topic texts. The promise holds while those are at most %.1f%% of all texts.",
            100 * answered[is_off_topic].mean(),
            100 * trials.distinct().is_off_topic.mean(),
        )
    else:
        log.info("The promise does not cover texts about other topics. --off-topic FILE takes examples of those.")
    thresholds = {name: value for name, value in asdict(model.policy).items() if name != "precision"}
    print(json.dumps(trials.summary(model.policy) | thresholds, indent=2))


def _read_off_topic(path: Path, columns: Sequence[str]) -> list[str]:
    texts = [text for text in read_texts(path, columns) if text.strip()]
    require(texts, f"--off-topic {path} has no texts.")
    return texts
