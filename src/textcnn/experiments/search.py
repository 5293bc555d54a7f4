"""An Optuna search over a config. Each trial fits on the training rows and is scored on the validation rows."""

import logging
import time
from collections.abc import Callable, Container
from dataclasses import dataclass, replace
from functools import partial
from math import ceil
from pathlib import Path

import numpy as np
import optuna
from optuna.storages.journal import JournalFileBackend, JournalFileOpenLock
from optuna.trial import TrialState

from textcnn.config.compose import Loader
from textcnn.config.convert import flatten, to_dict
from textcnn.config.keys import key_of
from textcnn.config.overrides import run_name
from textcnn.config.resolve import Profile, for_language
from textcnn.config.schema import Settings
from textcnn.data.splits import Split
from textcnn.runs import provenance
from textcnn.runs.identity import identity, keep_only_if_same
from textcnn.runtime.errors import UserError, require
from textcnn.runtime.predictor import Predictor
from textcnn.runtime.settings import TextCNNSettings
from textcnn.stages import augment, download, preprocess
from textcnn.stages.store import read_columns, read_profile, read_splits
from textcnn.stages.train import read_corpus
from textcnn.tracking.run import Run, new_run
from textcnn.training.corpus import Corpus
from textcnn.training.learn import learn
from textcnn.training.progress import Epoch

log = logging.getLogger(__name__)

WIDTHS = ("[1,2]", "[1,2,3]", "[2,3,4]", "[1,3,5]", "[3,4,5]")


def search(loader: Loader, overrides: list[str], work: Path) -> list[str]:
    """The best trial's overrides. Trials that an earlier call left in `work` count too."""
    settings = loader.settings(overrides)
    with new_run(settings, f"tune {run_name(settings, overrides)}", work) as tracked:
        tracked.tag("textcnn.command", provenance.command_line())
        download.run(settings, work)
        resolved = preprocess.run(settings, work)
        augment.run(resolved, work)
        split = read_splits(work / "preprocess/splits")[0]
        require(len(split.validation), "Tuning needs validation rows: set protocol.validation above 0.")
        study = _open_study(settings, work)
        spent = sum(trial.user_attrs.get("seconds", 0) for trial in study.trials)
        profile = read_profile(work)
        corpus = read_corpus(resolved, work)
        objective = _Objective(
            loader,
            overrides,
            profile,
            corpus,
            replace(split, may_refit=False),
            read_columns(work / "preprocess/rows")["text"].take(split.validation).to_pylist(),
            tracked,
            deadline=time.monotonic() + 60 * settings.tune.minutes - spent,
        )
        while not _has_result(study) or (time.monotonic() < objective.deadline and _has_trials_left(study, settings)):
            study.optimize(objective, n_trials=1)
    return study.best_trial.user_attrs["changes"]


def _open_study(settings: Settings, work: Path) -> optuna.Study:
    inputs = sorted(work.glob("download/*.json"))
    keep_only_if_same(work / "search", identity(settings, inputs))
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    journal = str(work / "search/trials.log")
    Path(f"{journal}.lock").unlink(missing_ok=True)  # The work folder's own lock keeps others out.
    lock = JournalFileOpenLock(journal)  # The default one needs symbolic links.
    study = optuna.create_study(
        storage=optuna.storages.JournalStorage(JournalFileBackend(journal, lock)),
        study_name="tune",
        load_if_exists=True,
        pruner=optuna.pruners.MedianPruner(n_startup_trials=3, n_warmup_steps=2),
    )
    if study.trials:
        log.info("Resuming after trial %d.", len(study.trials))
    # A resumed search must not draw its first trials again.
    study.sampler = optuna.samplers.TPESampler(seed=(settings.seed + len(study.trials)) % 2**32, n_startup_trials=6)
    return study


def _has_result(study: optuna.Study) -> bool:
    return bool(study.get_trials(states=[TrialState.COMPLETE]))


def _has_trials_left(study: optuna.Study, settings: Settings) -> bool:
    done = study.get_trials(states=[TrialState.COMPLETE, TrialState.PRUNED])
    return settings.tune.trials is None or len(done) < settings.tune.trials


def _draw_values(trial: optuna.Trial, given: Settings, epochs: int, fixed: Container[str]) -> dict[str, object]:
    """A value for each key that applies to these settings and is not fixed."""
    lr = given.optimizer.lr
    space: dict[str, Callable[[str], object]] = {
        "optimizer.lr": partial(trial.suggest_float, low=lr / 4, high=lr * 4, log=True),
        "model.dropout": partial(trial.suggest_float, low=0.1, high=0.7),
        "trainer.word_dropout": partial(trial.suggest_float, low=0, high=0.3),
    }
    if given.keeps_last_epoch:  # Otherwise early stopping sets the number of epochs.
        space["trainer.max_epochs"] = partial(trial.suggest_int, low=ceil(epochs / 2), high=2 * epochs, log=True)
    if given.embedding.name not in ("static", "one_hot"):
        space["embedding.lr_scale"] = partial(trial.suggest_float, low=0.03, high=2, log=True)
        space["trainer.adversarial"] = partial(trial.suggest_float, low=0, high=0.15)
    if isinstance(given.model, TextCNNSettings) and isinstance(given.model.maps, int):
        space["model.widths"] = partial(trial.suggest_categorical, choices=WIDTHS)
        space["model.maps"] = partial(trial.suggest_int, low=100, high=400, step=100)
    keys = flatten(to_dict(given))  # The user's own network or optimizer may lack some.
    return {key: draw(key) for key, draw in space.items() if key in keys and key not in fixed}


@dataclass(frozen=True)
class _Objective:
    loader: Loader
    overrides: list[str]
    profile: Profile
    corpus: Corpus
    split: Split
    validation_texts: list[str]
    tracked: Run
    deadline: float

    def __call__(self, trial: optuna.Trial) -> float:
        """The first trial is the config as given, and always runs to its end."""
        is_first, started = not _has_result(trial.study), time.monotonic()
        changes = [] if is_first else self._suggest(trial)
        trial.set_user_attr("changes", changes)
        log.info("Trial %d: %s", trial.number + 1, " ".join(changes) or "the settings as given")
        settings, scores = self.loader.settings([*self.overrides, *changes]), None
        with self.tracked.of_fit(f"trial-{trial.number + 1}") as run:
            run.log_settings(settings)

            def on_epoch(epoch: Epoch) -> None:
                run.log_epoch(epoch)
                accuracy, negative_loss = epoch.score
                trial.report(-negative_loss if epoch.validation_accuracy is None else 1 - accuracy, epoch.epoch)
                if not is_first and (trial.should_prune() or time.monotonic() > self.deadline):
                    raise optuna.TrialPruned("it is behind the others, or the time is up")

            try:
                scores = self._score(for_language(settings, self.profile.language), on_epoch)
                run.log_metrics(scores)
                log.info("  log loss %.4f and accuracy %.4f on the validation rows", *scores.values())
            except (optuna.TrialPruned, UserError) as reason:  # Training may diverge at a high learning rate.
                if is_first:
                    raise
                log.info("  pruned: %s", reason)
            run.tag("pruned", str(scores is None).lower())
        trial.set_user_attr("seconds", time.monotonic() - started)
        if scores is None:
            raise optuna.TrialPruned
        return scores["tune.log_loss"]

    def _suggest(self, trial: optuna.Trial) -> list[str]:
        given = self.loader.settings(self.overrides)
        fixed = set(map(key_of, self.overrides))
        epochs = given.trainer.epochs(len(self.split.train), len(self.corpus.task.classes))
        values = _draw_values(trial, given, epochs, fixed)
        return [f"{key}={value:.3g}" if isinstance(value, float) else f"{key}={value}" for key, value in values.items()]

    def _score(self, settings: Settings, on_epoch: Callable[[Epoch], None]) -> dict[str, float]:
        """Log loss decides, since accuracy is too noisy on a few hundred rows."""
        model = Predictor(learn(self.corpus, self.split, settings, on_epoch)[0])
        task, targets = model.task, self.corpus.examples.targets[self.split.validation]
        answers = model.classify(self.validation_texts)
        likelihoods = task.likelihood(answers.probabilities, targets)
        is_right = task.is_right(answers.best, task.decode(targets))
        weights = self.corpus.examples.weights[self.split.validation]
        if task.exclusive:
            weights = weights * task.class_weights(settings.trainer.class_weights, targets, weights)[targets]
        return {
            "tune.log_loss": float(np.average(-np.log(likelihoods + 1e-30), weights=weights)),
            "tune.accuracy": float(np.average(is_right, weights=weights)),
        }
