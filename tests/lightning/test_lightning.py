"""`textcnn.lightning`, under a Trainer of the user's."""

import pickle
import re
from pathlib import Path

import numpy as np
import pytest
import torch
from pytorch_lightning import Callback, Trainer
from pytorch_lightning.callbacks import ModelCheckpoint
from pytorch_lightning.tuner import Tuner
from torch.utils.data import DataLoader

import textcnn
from textcnn.lightning import TextDataModule, TextModule
from textcnn.training.steps.kernel_step import KernelStep

from helpers import ROOT, keyword_rows, read_table, write_table

pytestmark = pytest.mark.filterwarnings("ignore::pytorch_lightning.utilities.warnings.PossibleUserWarning")

SMALL = ["embedding=rand", "embedding.dim=16", "trainer.batch_size=10"]


@pytest.fixture(autouse=True)
def reviews(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rows = keyword_rows({"good": 50, "bad": 50, "so-so": 50})
    write_table("reviews.csv", [(text, "good" if n % 9 == 0 else label) for n, (text, label) in enumerate(rows)])


def trainer_for(epochs, *callbacks, **arguments):
    quiet = {"logger": False, "enable_progress_bar": False, "enable_model_summary": False, "accelerator": "cpu"}
    return Trainer(max_epochs=epochs, callbacks=list(callbacks), **quiet | arguments)


def test_the_page():
    [code] = re.findall(r"```python\n(.*?)```", (ROOT / "docs/lightning.md").read_text("utf-8"), re.DOTALL)
    names = {}
    exec(code, names)
    trainer, data, best = names["trainer"], names["data"], names["best"]
    assert isinstance(names["module"].step, KernelStep) or torch.cuda.is_available()
    logged = read_table("logs/lightning_logs/version_0/metrics.csv")
    for name in ("train/loss", "val/loss", "val/accuracy"):
        assert [int(row["epoch"]) for row in logged if row[name]] == list(range(trainer.current_epoch))

    loaded = TextModule.load_from_checkpoint(best.best_model_path)
    assert trainer_for(1).validate(loaded, data)[0]["val/loss"] == pytest.approx(float(best.best_model_score))
    model, texts = textcnn.load("model"), [data.rows.texts[row] for row in data.split.test]
    probabilities = torch.cat(trainer_for(1).predict(loaded, data)).numpy()
    np.testing.assert_allclose(probabilities, model.predict_proba(texts), atol=1e-5)
    truth = data.rows.targets[data.split.test]
    assert float(logged[-1]["test/accuracy"]) == pytest.approx((probabilities.argmax(1) == truth).mean())
    assert float(logged[-1]["test/loss"]) == pytest.approx(-np.log(probabilities[range(30), truth]).mean(), rel=1e-4)
    assert model.predict(["keya w1", "keyb w1"]).tolist() == ["good", "bad"]


@pytest.mark.parametrize("overrides", [["model=dpcnn", "model.maps=8", "model.blocks=2"], ["embedding=one_hot"]])
def test_a_checkpoint_alone_gives_the_model(overrides):
    data = TextDataModule("reviews.csv", [*SMALL, *overrides])
    module, trainer = TextModule.for_data(data), trainer_for(1)
    trainer.fit(module, data)
    module.save("fitted")
    loaded = TextModule.load_from_checkpoint(trainer.checkpoint_callback.best_model_path)
    [probabilities] = trainer.predict(loaded, DataLoader(["keya w1", "", "keyb"], 3))
    np.testing.assert_allclose(probabilities, textcnn.load("fitted").predict_proba(["keya w1", "", "keyb"]), atol=1e-6)


def test_a_fit_resumes_from_a_checkpoint_within_an_epoch():
    data = TextDataModule("reviews.csv", SMALL)
    unbroken, resumed = TextModule.for_data(data), TextModule.for_data(data)
    trainer_for(3, ModelCheckpoint(".", "{step}", every_n_train_steps=15, save_top_k=-1)).fit(unbroken, data)
    trainer_for(3, enable_checkpointing=False).fit(resumed, data, ckpt_path="step=15.ckpt")
    torch.testing.assert_close(resumed.state_dict(), unbroken.state_dict(), rtol=0, atol=0)


def test_a_checkpoint_of_the_other_kind_of_step_is_refused():
    data, first = TextDataModule("reviews.csv", SMALL), trainer_for(1, gradient_clip_val=1)
    first.fit(TextModule.for_data(data), data)
    with pytest.raises(textcnn.UserError, match="load_from_checkpoint"):
        trainer_for(2).fit(TextModule.for_data(data), data, ckpt_path=first.checkpoint_callback.best_model_path)


def test_the_tuner_tries_the_rates_that_it_reports_and_its_choice_is_used():
    class Observer(Callback):
        def on_train_batch_end(self, trainer, *_):
            rates.append(trainer.optimizers[0].param_groups[0]["lr"])

    data, rates = TextDataModule("reviews.csv", SMALL), []
    module, trainer = TextModule.for_data(data), trainer_for(1, Observer(), enable_checkpointing=False)
    finder = Tuner(trainer_for(9, enable_checkpointing=False)).lr_find(module, datamodule=data, num_training=60)
    assert min(finder.results["loss"][1:]) < 0.9 * finder.results["loss"][10]
    trainer.fit(module, data)
    assert rates[0] == pytest.approx(finder.suggestion())
    assert pickle.loads(pickle.dumps(module)).lr == module.lr


@pytest.mark.parametrize("precision", ["bf16-true", "64-true"])
def test_other_precisions(precision):
    data = TextDataModule(
        "reviews.csv", [*SMALL, "model=dpcnn", "model.maps=16", "model.blocks=1", "optimizer.lr=0.02"]
    )
    module, trainer = TextModule.for_data(data), trainer_for(8, precision=precision, enable_checkpointing=False)
    trainer.fit(module, data)
    assert trainer.test(module, data)[0]["test/accuracy"] > 0.6


def test_a_callback_sees_the_gradients_and_the_epochs_loss():
    class Observer(Callback):
        def on_before_optimizer_step(self, trainer, module, optimizer):
            seen.append(float(module.network.filters.grad.norm()))

        def on_train_epoch_end(self, trainer, module):
            seen.append(float(trainer.callback_metrics["train/loss"]))

    data, seen = TextDataModule("reviews.csv", SMALL), []
    trainer_for(1, Observer(), enable_checkpointing=False).fit(TextModule.for_data(data), data)
    assert len(seen) == 11 + 1
    assert min(seen) > 0


def test_multi_label_without_validation_rows():
    write_table("tags.csv", [(f"{tags.replace(',', ' ')} w{n}", tags) for n in range(30) for tags in ("a", "b", "a,b")])
    data = TextDataModule("tags.csv", [*SMALL, "protocol.validation=0", "optimizer.lr=0.02", "trainer.word_dropout=0"])
    module, trainer = TextModule.for_data(data), trainer_for(8, enable_checkpointing=False)
    trainer.fit(module, data)
    assert trainer.test(module, data)[0]["test/accuracy"] > 0.9


def test_a_checkpoint_that_names_code_needs_trust():
    data = TextDataModule("reviews.csv", [*SMALL, "model.pooling=textcnn.models.pooling.Average"])
    trainer = trainer_for(1, limit_train_batches=1)
    trainer.fit(TextModule.for_data(data), data)
    with pytest.raises(textcnn.UserError, match="trust_code"):
        TextModule.load_from_checkpoint(trainer.checkpoint_callback.best_model_path)
    TextModule.load_from_checkpoint(trainer.checkpoint_callback.best_model_path, trust_code=True).save("model")
    assert Path("model/model.json").exists()


def test_an_override_that_the_trainer_overrules_is_pointed_out():
    with pytest.warns(UserWarning, match=r"so trainer\.max_epochs can have no effect"):
        TextDataModule("reviews.csv", [*SMALL, "trainer.max_epochs=3", "tracking=none"])


def test_a_column_of_weights_reaches_the_loss_and_the_checkpoint():
    rows = [(f"same w{n}", "ab"[n % 4 == 0], 12 if n % 4 == 0 else 1) for n in range(200)]
    write_table("heavy.csv", rows, ("text", "kind", "weight"))
    data = TextDataModule("heavy.csv", [*SMALL, "dataset.label=kind", "dataset.weight=weight", "model.ngrams=false"])
    trainer = trainer_for(3)
    trainer.fit(TextModule.for_data(data), data)
    assert trainer.callback_metrics["val/accuracy"].item() == pytest.approx(0.8, abs=0.02)
    TextModule.load_from_checkpoint(trainer.checkpoint_callback.best_model_path).save("model")
    assert textcnn.load("model").predict(["same"]).tolist() == ["b"]
    assert list(textcnn.load("model").saved.label_columns) == ["kind"]


def test_a_checkpoint_keeps_its_tokenizers_rules():
    data, trainer = TextDataModule("reviews.csv", SMALL), trainer_for(1, limit_train_batches=1)
    trainer.fit(TextModule.for_data(data), data)
    checkpoint = torch.load(path := trainer.checkpoint_callback.best_model_path)
    del checkpoint["textcnn"]["config"]["tokenizer"]["version"]  # as c541d5f wrote it
    torch.save(checkpoint, "older.ckpt")
    assert [TextModule.load_from_checkpoint(c).spec.settings.tokenizer.version for c in (path, "older.ckpt")] == [3, 2]
