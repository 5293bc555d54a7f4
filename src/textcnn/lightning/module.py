"""The module."""

import json
import os
from dataclasses import asdict, replace
from typing import Any, Self

import fsspec
import numpy as np
import torch
from torch import Tensor

from textcnn.config.convert import flatten, to_dict, to_settings
from textcnn.config.defaults import keep_tokenizer_rules
from textcnn.lightning.data import TextDataModule
from textcnn.models.network import Network
from textcnn.runtime.errors import require
from textcnn.runtime.folder import save_model
from textcnn.runtime.model import SavedModel
from textcnn.runtime.plugins import check_trust
from textcnn.runtime.predictor import Predictor
from textcnn.runtime.scope import Scope
from textcnn.runtime.seen import SeenTexts
from textcnn.runtime.task import MultiLabel, SingleLabel
from textcnn.training.calibration import Calibration, HeldOut
from textcnn.training.corpus import Examples
from textcnn.training.module import ClassifierModule
from textcnn.training.ngrams import LinearPath
from textcnn.training.spec import ModelSpec, build_network, initialise


class TextModule(ClassifierModule):
    """Make one with `for_data` or `load_from_checkpoint`.

    `fit` and `validate` score the network alone. `test` and `predict` run the model that `save` writes,
    with its linear path and its calibration.
    """

    def __init__(self, network: Network, spec: ModelSpec) -> None:
        super().__init__(network, spec)
        self.save_hyperparameters(flatten(_config(spec)))
        self._validation: Examples | None = None  # to calibrate on
        self._calibration = Calibration()  # for when there are no such rows
        self._train: Examples | None = None  # to fit the scope score to
        self._scope: Scope | None = None  # for when there are no such rows

    @classmethod
    def for_data(cls, data: TextDataModule) -> Self:
        """An untrained module, with the vocabulary and the classes of the data's training rows."""
        settings, corpus, _ = data.prepared
        spec, network = initialise(corpus, data.split.train, settings)
        module = cls(network, spec.with_linear_path(corpus, data.split.train))
        module._train, module._validation = data.examples(spec)
        return module

    @property
    def classes(self) -> list[Any]:
        return list(self.spec.task.classes)

    def save(self, folder: str | os.PathLike[str]) -> None:
        """Write a model folder, for `textcnn.load` and the command line. Of several processes, the first does."""
        if self.global_rank == 0:
            save_model(self._finished_model(), folder)

    def _finished_model(self) -> SavedModel:
        spec = self.spec
        model = spec.kept_model(self.network, self._train)
        if self._validation is not None:
            self._calibration = HeldOut.of(model, spec.linear_path, self._validation).calibrate(spec.task)
        self._scope = model.scope or self._scope
        model = replace(model, scope=self._scope)
        return self._calibration.apply(model, spec.linear_path, spec.settings.embedding.quantised)

    def on_fit_start(self) -> None:
        if isinstance(data := getattr(self.trainer, "datamodule", None), TextDataModule):
            self._train, self._validation = data.examples(self.spec)

    def on_test_start(self) -> None:
        self._predictor = Predictor(self._finished_model())

    on_predict_start = on_test_start

    def test_step(self, batch: tuple[list[str], Tensor]) -> None:
        """Logs test/loss and test/accuracy. Under multi-label, all of a text's labels must be right."""
        texts, targets = batch[0], batch[1].cpu().float()
        task = self.spec.task
        logits = torch.from_numpy(self._predictor.decision_function(texts))
        loss = task.losses(logits, targets.to(logits)).sum()
        truth = task.decode(task.strata(targets.numpy()) if task.exclusive else targets.numpy() > 0)
        is_right = task.is_right(self._predictor.predict(texts), truth)
        scores = {"test/loss": float(loss) / len(texts), "test/accuracy": float(is_right.mean())}
        self.log_dict(scores, batch_size=len(texts), sync_dist=True)

    def predict_step(self, texts: list[str]) -> Tensor:
        """Probabilities, [texts, classes], for a batch of raw texts."""
        return torch.from_numpy(self._predictor.predict_proba(texts))

    def on_save_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        """Adds all else that a model needs, as plain values and tensors. It holds no text."""
        super().on_save_checkpoint(checkpoint)
        self._finished_model()  # Calibrates these weights.
        spec, embedding = self.spec, self.network.embedding
        linear = vars(spec.linear_path) if spec.linear_path else {}
        scope = self._scope.to_tensors() if self._scope else {}
        checkpoint["textcnn"] = {
            "config": _config(spec),
            "task": {"classes": spec.task.classes, "multilabel": not spec.task.exclusive},
            "words": spec.words,
            "training_rows": spec.training_rows,
            "priors": spec.priors,
            "class_weights": spec.class_weights.tolist(),
            "columns": list(spec.columns),
            "label_columns": list(spec.label_columns),
            "seen": spec.seen and torch.from_numpy(spec.seen.bits),
            "linear_path": {name: torch.from_numpy(array) for name, array in linear.items()},
            "calibration": asdict(self._calibration),
            "scope": {name: torch.from_numpy(array) for name, array in scope.items()},
            "frozen_vectors": embedding.frozen,
        }

    def on_load_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        super().on_load_checkpoint(checkpoint)
        saved = checkpoint["textcnn"]
        require(saved["words"] == self.spec.words, "That checkpoint has another vocabulary. Use load_from_checkpoint.")
        self._calibration = Calibration(**saved["calibration"])
        self._scope = Scope.pop_from({name: tensor.cpu().numpy() for name, tensor in saved["scope"].items()})

    @classmethod
    def load_from_checkpoint(  # type: ignore[override]
        cls, checkpoint_path: Any, map_location: Any = None, strict: bool = True, trust_code: bool = False, **_: Any
    ) -> Self:
        """It needs no data. One that names your own code needs `trust_code`, as a model folder does."""
        with fsspec.open(checkpoint_path, "rb") as file:
            checkpoint = torch.load(file, "cpu", weights_only=not trust_code)
        require("textcnn" in checkpoint, f"{checkpoint_path} is not of a TextModule. Its run's folder has the model.")
        saved, weights = checkpoint["textcnn"], checkpoint["state_dict"]
        check_trust(saved["config"], f"The checkpoint {checkpoint_path}", trust_code)
        keep_tokenizer_rules(saved["config"])
        spec = ModelSpec(
            settings=to_settings(saved["config"]),
            task=(MultiLabel if saved["task"]["multilabel"] else SingleLabel)(saved["task"]["classes"]),
            words=saved["words"],
            training_rows=saved["training_rows"],
            priors=saved["priors"],
            class_weights=np.array(saved["class_weights"], np.float32),
            columns=saved["columns"],
            label_columns=saved.get("label_columns", ()),
            seen=None if saved.get("seen") is None else SeenTexts(saved["seen"].numpy()),
            linear_path=_linear_path(saved["linear_path"]),
        )
        table = weights["network.embedding.tuned"] if saved["frozen_vectors"] is None else saved["frozen_vectors"]
        module = cls(build_network(table, spec.task, spec.settings), spec)
        module.on_load_checkpoint(checkpoint)
        module.load_state_dict(weights, strict)
        return module.to(map_location) if isinstance(map_location, str | torch.device) else module


def _config(spec: ModelSpec) -> dict[str, Any]:
    """With lists in place of tuples, which some loggers write as Python objects."""
    return json.loads(json.dumps(to_dict(spec.settings)))


def _linear_path(tensors: dict[str, Tensor]) -> LinearPath | None:
    arrays = {name: tensor.numpy() for name, tensor in tensors.items()}
    return LinearPath(**arrays) if arrays else None
