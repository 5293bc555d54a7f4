"""Runs docs/extending.md in a folder outside the checkout."""

import hashlib
import re
import shlex
import sys
from pathlib import Path

import numpy as np
import pytest
import yaml

import textcnn
from textcnn.config.compose import compose_settings
from textcnn.config.convert import to_settings, to_yaml
from textcnn.runtime.folder import read_model

from helpers import ROOT, keyword_rows, metrics, read_table, shell, weights, write_table

PAGE = (ROOT / "docs/extending.md").read_text("utf-8")
COMMANDS = [shlex.split(line) for line in re.findall(r"^textcnn (.*)$", PAGE.replace("\\\n", ""), re.MULTILINE)]
SMALL = ("embedding.dim=16", "trainer.max_epochs=3", "trainer.accelerator=cpu", "tracking=none", "tfidf_baseline=false")


@pytest.fixture(autouse=True)
def own_folder(cli, monkeypatch):
    rows = "".join(f"{label} {text}\n" for text, label in keyword_rows({"0": 30, "1": 30}))
    files = re.findall(r"```\w+\n# (\S+\.(?:py|yaml))\n(.*?)```", PAGE, re.DOTALL)
    for name, content in [*files, ("mirror/tickets/all.txt", rows)]:
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_bytes(content.replace("DIGEST", hashlib.sha256(rows.encode()).hexdigest()).encode())
    monkeypatch.setenv("TEXTCNN_MIRROR", "mirror")
    monkeypatch.setattr(sys, "path", list(sys.path))
    yield
    for name in ("mypaper", "mytext", "extremes"):
        sys.modules.pop(name, None)


def command(output):
    [arguments] = [arguments for arguments in COMMANDS if f"output={output}" in arguments]
    return *arguments, *SMALL


def test_a_network(cli):
    cli(*command("bilstm"), "optimizer.lr=0.02")
    scores = metrics("bilstm")
    assert (scores["fits"], read_model(Path("bilstm"), True).layers["module.output.weight"].shape) == (3, (5, 64))
    assert scores["accuracy"] > 0.45

    [predict] = [arguments for arguments in COMMANDS if arguments[0] == "predict"]
    installed = [Path(sys.executable).with_name("textcnn")]  # Unlike `python -m`, it lacks the working folder.
    [answer] = shell(*predict, program=installed).records
    assert answer["probability"] == pytest.approx(textcnn.load("bilstm", True).predict_proba([answer["text"]]).max())
    assert answer["explanation"]
    assert "--trust-code" in cli(*predict[:-1], ok=False).err
    assert "cannot be exported" in cli("export", "bilstm", "out.onnx", "--trust-code", ok=False).err


def test_a_network_in_the_estimator():
    [code] = re.findall(r"```python\n(model = .*?)```", PAGE, re.DOTALL)
    texts, labels = zip(*keyword_rows({"a": 30, "b": 30}), strict=True)
    exec(code, variables := {"textcnn": textcnn, "texts": list(texts), "labels": list(labels)})
    variables["model"].save("model")
    assert read_model(Path("model"), True).layers["module.output.weight"].shape == (2, 256)


def test_a_network_gets_the_recipe_and_is_tuned(cli):
    write_table("rows.csv", keyword_rows({"a": 30, "b": 30}))
    job = "rows.csv", "--config-dir", "conf", "model=bilstm", "model.hidden=8", "embedding=rand", *SMALL
    cli("tune", *job, "trainer.max_epochs=1", "tune.trials=2", "output=out")
    assert metrics("out")["refit"]


def test_a_tokenizer_and_an_augmenter(cli):
    cli(*command("prefixes"))
    assert {"pass", "refu"} < set(words := read_model(Path("prefixes"), True).words)
    assert max(map(len, words)) == 4
    assert 432 < metrics("prefixes")["augmented_rows"] <= 2 * 432
    model = textcnn.load("prefixes", trust_code=True)
    np.testing.assert_allclose(*model.predict_proba(["PASSWORD", "passport"]))
    assert model.explain("zzz Password zzz", "account").phrases[0].text == "Password"

    cli("train", "--from", "prefixes", "output=again")
    assert weights("again") == weights("prefixes")


def test_an_optimizer_a_scheduler_callbacks_and_a_logger(cli):
    cli(*command("adamw"))
    logged = read_table("logs/lightning_logs/version_0/metrics.csv")
    rates = [float(row["lr-AdamW"]) for row in logged if row["lr-AdamW"]]
    assert rates == pytest.approx(0.003 * (1 + np.cos(np.pi * np.arange(3) / 3)) / 2)
    losses = [float(row["val/loss"]) for row in logged if row["val/loss"]]
    assert losses == pytest.approx([float(row["validation_loss"]) for row in read_table("adamw/curves.csv")])
    assert int(logged[-1]["step"]) + 1 == 3 * 5  # Nine batches, two to a step.


def test_a_scheduler_and_callbacks_under_the_recipe_and_its_kernels(cli):
    write_table("rows.csv", keyword_rows({"a": 30, "b": 30}))
    Path("conf/scheduler/cycle.yaml").write_text("_target_: torch.optim.lr_scheduler.OneCycleLR\nmax_lr: 0.01", "utf-8")
    job = "train", "rows.csv", "--config-dir", "conf", "scheduler=cycle", "callbacks=mine", "logger=csv", *SMALL
    job += "embedding=rand", "model.dropout=0", "trainer.batch_size=10", "optimizer.eps=1e-4"
    cli(*job, "output=kernels")
    cli(*job, "trainer.kernels=false", "output=plain")
    assert weights("kernels") != weights("plain")
    ours, plain = (read_model(Path(run)).layers["filters"] for run in ("kernels", "plain"))
    np.testing.assert_allclose(ours, plain, atol=1e-4)


def test_a_pooling_layer_and_a_dataset(cli):
    pooling = command("extremes-run")[1]
    cli(*command("tickets"), pooling)
    model = read_model(Path("tickets"), trust_code=True)
    assert (model.classes, model.output.weight.shape) == (["routine", "urgent"], (2, 2 * 300))


def test_a_fast_dev_run_and_other_arguments_of_the_trainer(cli):
    cli("train", "trainer.fast_dev_run=true", *SMALL, "output=one")
    cli("train", "trainer.max_steps=12", *SMALL, "output=two")
    assert (metrics("one")["epochs"], metrics("two")["epochs"]) == (1, 2)


def test_the_saved_config_gives_the_same_settings():
    chosen = "model=bilstm tokenizer=prefixes augment=drop optimizer=adamw scheduler=cosine callbacks=mine logger=csv"
    for overrides in (chosen.split(), ["model=dpcnn", "trainer.max_steps=5"], ["experiment=recommended"], []):
        settings = compose_settings(overrides, "conf")
        assert to_settings(yaml.safe_load(to_yaml(settings))) == settings


def test_credentials_are_not_saved(cli):
    Path("paid.py").write_text("def alter(text, api_key):\n    return f'{text} {len(api_key)}'", "utf-8")
    Path("conf/augment/paid.yaml").write_text("_target_: paid.alter", "utf-8")
    cli("train", "--config-dir", "conf", "augment=paid", "augment.api_key=s3cret", *SMALL, "output=out")
    assert "6" in read_model(Path("out")).words
    assert not [path for path in Path("out").rglob("*.*") if b"s3cret" in path.read_bytes()]
    settings = compose_settings(["+logger.web={_target_:pytorch_lightning.loggers.CometLogger,api_key:s3cret}"])
    assert "s3cret" not in to_yaml(settings)


def test_a_key_that_the_file_does_not_list_needs_no_plus():
    chosen = ["tokenizer=prefixes", "optimizer=adamw", "callbacks=mine"]
    unlisted = ["tokenizer.length=5", "optimizer.amsgrad=true", "callbacks.stop.patience=1"]
    settings = compose_settings(chosen + unlisted, "conf")
    assert (settings.tokenizer.length, settings.optimizer.plugin["amsgrad"]) == (5, True)
    assert settings.callbacks["stop"]["patience"] == 1


def test_an_augmenter_follows_the_seed_and_an_average_of_weights_is_kept(cli):
    code = "import random\n\ndef alter(*texts):\n    yield f'{texts[0]} {random.randrange(99)}'"
    Path("dice.py").write_text(code, "utf-8")
    Path("conf/augment/dice.yaml").write_text("_target_: dice.alter", "utf-8")
    average = "_target_: pytorch_lightning.callbacks.StochasticWeightAveraging\nswa_lrs: 5.0\nswa_epoch_start: 2"
    Path("conf/callbacks/swa.yaml").write_text(average, "utf-8")
    job = "train", "--config-dir", "conf", "augment=dice", "callbacks=swa", *SMALL, "trainer.max_epochs=6"
    for output in "ab":
        cli(*job, f"output={output}")
    assert weights("a") == weights("b")
    # At such a rate some earlier epoch is better, and would otherwise be kept.
    accuracies = [float(row["validation_accuracy"]) for row in read_table("a/curves.csv")]
    assert (metrics("a")["best_epoch"], accuracies[-1] < max(accuracies)) == (6, True)


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        ("model=dpcnn model.blocks=0", "at least 1"),
        ("model=bilstm model._target_=torch.nn.Identity ~model.hidden", "forward(ids, lengths)"),
        ("callbacks=mine", "no logger"),
        ("callbacks=mine logger=csv callbacks.stop.monitor=val_loss", "val/loss"),
    ],
)
def test_a_fault_that_shows_only_in_training_gets_a_message(cli, overrides, message):
    assert message in cli("train", "--config-dir", "conf", *overrides.split(), *SMALL, ok=False).err


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        ("model=bilstm model.hiden=3", "no key model.hiden"),
        ("model=dpcnn +model.width=3", "no key model.width"),
        ("model=bilstm model._target_=mypaper.Missing", "Cannot import mypaper.Missing"),
        ("optimizer=adamw +optimizer.momentum=0.5", "no key optimizer.momentum"),
        ("callbacks=mine +callbacks.stop.patiense=2", "no key callbacks.stop.patiense"),
        ("scheduler=cosine optimizer.decay=true", "optimizer.decay"),
        ("trainer.gradient_clip=1", "no key trainer.gradient_clip"),
        ("trainer.strategy=fsdp", "trainer=ddp"),
    ],
)
def test_a_mistake_is_refused(overrides, message):
    with pytest.raises(textcnn.UserError, match=message):
        compose_settings(overrides.split(), "conf")
