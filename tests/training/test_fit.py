import sys
from dataclasses import replace
from functools import partial
from itertools import chain

import numpy as np
import pytest
import torch
from pytorch_lightning import Trainer
from torch.optim.optimizer import register_optimizer_step_post_hook

from textcnn import Predictor, UserError
from textcnn.config.schema import EmbeddingSettings, OptimizerSettings, Settings, TrainerSettings
from textcnn.data.splits import Split
from textcnn.runtime.settings import CharCNNSettings, Layer, TextCNNSettings, TokenizerSettings
from textcnn.runtime.task import SingleLabel
from textcnn.runtime.text.packed import Packed
from textcnn.runtime.text.tokenizers import build_tokenizer
from textcnn.runtime.text.vocabulary import number_tokens
from textcnn.training.batches import TrainingBatches, ValidationBatches
from textcnn.training.corpus import Corpus, Examples
from textcnn.training.learn import learn

from helpers import ROOT, keyword_rows, shell

TEXTS = np.array([text for text, _ in keyword_rows({"a": 60, "b": 60})], object)
TEXTS[[0, 1]] = ""
LABELS = np.repeat([0, 1], 60)
ROWS = np.arange(120)
TASK = SingleLabel(["a", "b"])
SPLIT = Split("final", ROWS[ROWS % 4 < 2], ROWS[ROWS % 4 == 2], ROWS[ROWS % 4 == 3])
BASE = Settings(
    embedding=EmbeddingSettings(dim=16), model=TextCNNSettings(maps=8), optimizer=OptimizerSettings(lr=0.02)
)
CHAR = replace(
    BASE,
    tokenizer=TokenizerSettings("char", length=24),
    model=CharCNNSettings("char_cnn_chinese", 24, (Layer(8, 3, pool=2, padding="same"),), (8,), 0.1, global_max=True),
)
RECIPE = replace(
    BASE,
    embedding=EmbeddingSettings(dim=16, lr_scale=0.25),
    model=TextCNNSettings(maps=8, activation="tanh", dropout=0, ngrams=True),
    optimizer=OptimizerSettings(lr=0.02, eps=1e-4, decay=True),
)
RECIPE_TRAINER = {"word_dropout": 0.1, "adversarial": 0.05, "refit": True, "patience": None, "keep_last": True}
needs_cuda = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")


def fit(settings=BASE, texts=TEXTS, labels=LABELS, on_epoch=None, checkpoint=None, **trainer):
    words, packed = number_tokens(map(build_tokenizer(settings.tokenizer), texts))
    trainer = TrainerSettings(**{"max_epochs": 6, "batch_size": 3, "accelerator": "cpu"} | trainer)
    corpus = Corpus(TASK, words, Examples(packed, labels), ROWS, ROWS)
    return learn(corpus, SPLIT, replace(settings, trainer=trainer), on_epoch, checkpoint)[:2]


def batches_of(examples, task=TASK, rank=0, world_size=1, **trainer):
    settings = Settings(trainer=TrainerSettings(**trainer))
    return list(chain(*TrainingBatches(examples, task, settings, rank, world_size, steps_per_call=2)))


def same_weights(first, second):
    theirs = second.to_tensors()
    return all(np.array_equal(tensor, theirs[name]) for name, tensor in first.to_tensors().items())


@pytest.mark.parametrize(
    ("accelerator", "precision", "used"),
    [
        ("cpu", "auto", ["32-true"]),
        ("cpu", "bf16-mixed", ["bf16-mixed"]),
        ("cpu", "16-mixed", ["16-mixed"]),
        pytest.param("cuda", "auto", ["bf16-mixed", "16-mixed"], marks=needs_cuda),
        pytest.param("cuda", "16-mixed", ["16-mixed"], marks=needs_cuda),
    ],
)
@pytest.mark.parametrize("settings", [BASE, CHAR], ids=["textcnn", "char_cnn"])
def test_learns_at_each_precision_with_empty_texts(settings, accelerator, precision, used):
    types = set()
    with torch.nn.modules.module.register_module_forward_hook(
        lambda module, _, out: types.add(out.dtype) if isinstance(module, torch.nn.Linear) else None
    ):
        model, summary = fit(settings, accelerator=accelerator, precision=precision)
    assert summary.precision in used
    half = {"32-true": set(), "bf16-mixed": {torch.bfloat16}, "16-mixed": {torch.float16}}
    assert types - {torch.float32} == half[summary.precision]
    assert (Predictor(model).predict_proba(TEXTS[SPLIT.test]).argmax(1) == LABELS[SPLIT.test]).mean() > 0.95


@pytest.mark.parametrize("name", ["adam", "adadelta", "sgd"])
def test_both_paths_give_the_same_curves(name):
    settings = replace(BASE, model=replace(BASE.model, dropout=0), optimizer=OptimizerSettings(name, 0.02, 1e-5))
    compiled, plain = (fit(settings, kernels=kernels, max_epochs=3)[1].history for kernels in (True, False))
    assert [e.train_loss for e in compiled] == pytest.approx([e.train_loss for e in plain], rel=1e-3)
    assert [e.validation_loss for e in compiled] == pytest.approx([e.validation_loss for e in plain], rel=1e-3)


def test_the_seed_decides_and_global_randomness_is_untouched():
    state = torch.get_rng_state()
    assert same_weights(fit()[0], fit()[0])
    assert not same_weights(fit()[0], fit(replace(BASE, seed=1))[0])
    assert torch.equal(state, torch.get_rng_state())


def test_stops_early_and_keeps_the_best_epoch():
    noise = np.random.default_rng(0).integers(0, 2, 120)
    model, summary = fit(labels=noise, max_epochs=50, patience=3)
    assert len(summary.history) == summary.best_epoch + 3 < 50
    best = summary.history[summary.best_epoch - 1]
    assert best.validation_accuracy == max(epoch.validation_accuracy for epoch in summary.history)
    stopped_there = fit(labels=noise, max_epochs=summary.best_epoch)[0]
    assert same_weights(model, stopped_there)
    assert (
        Predictor(model).predict_proba(TEXTS[SPLIT.validation]).argmax(1) == noise[SPLIT.validation]
    ).mean() == pytest.approx(best.validation_accuracy)


@pytest.mark.parametrize(("settings", "trainer"), [(BASE, {}), (RECIPE, RECIPE_TRAINER)])
def test_test_rows_have_no_effect(settings, trainer):
    texts, labels = TEXTS.copy(), LABELS.copy()
    texts[SPLIT.test], labels[SPLIT.test] = "w1 w1 secret", 0
    altered = fit(settings, texts, labels, **trainer)[0]
    assert "secret" not in altered.words
    assert same_weights(altered, fit(settings, **trainer)[0])


def test_a_vocabulary_of_all_rows_takes_their_words_and_none_of_their_labels():
    settings = replace(BASE, embedding=replace(BASE.embedding, vocabulary="all"))
    texts, labels = TEXTS.copy(), LABELS.copy()
    texts[SPLIT.test] += " unseen"
    labels[SPLIT.test] = 0
    once, twice = (fit(settings, texts, max_epochs=epochs, batch_size=30)[0] for epochs in (1, 2))
    assert same_weights(once, fit(settings, texts, labels, max_epochs=1, batch_size=30)[0])
    is_moved = (once.table.vectors != twice.table.vectors).any(1)[1:]
    assert is_moved[once.words.index("keya")]
    assert not is_moved[unseen := once.words.index("unseen")]
    assert 0 < np.abs(once.table.vectors[1 + unseen]).max() <= 0.25


def test_the_recipe_takes_the_same_steps_on_both_paths():
    compiled, plain = (fit(RECIPE, kernels=kernels, max_epochs=1, **RECIPE_TRAINER)[0] for kernels in (True, False))
    for name in ("embedding", "filters"):
        np.testing.assert_allclose(compiled.to_tensors()[name], plain.to_tensors()[name], atol=1e-4)


def test_a_refit_is_calibrated_on_a_fit_that_ran_as_long():
    noise = np.random.default_rng(0).integers(0, 2, 120)
    model, summary = fit(RECIPE, labels=noise, max_epochs=12, **RECIPE_TRAINER)
    assert max(summary.history, key=lambda epoch: epoch.score).epoch < summary.best_epoch == 12
    assert Predictor(model).predict_proba(TEXTS[SPLIT.test]).max(1).mean() < 0.7


def test_a_refit_goes_on_from_the_first_fit_with_a_new_vocabulary():
    texts = TEXTS.copy()
    texts[SPLIT.validation] += " new" * 9  # It takes the first id, and so moves every other word.
    trainer = {"max_epochs": 20, "patience": None, "keep_last": True}
    first, second = (fit(RECIPE, texts, refit=refit, **trainer)[0] for refit in (False, True))
    assert second.words[0] == "new" not in first.words
    moved = second.table.vectors[[1 + second.words.index(word) for word in first.words]] - first.table.vectors[1:]
    assert 0 < moved.std() < first.table.vectors.std() / 4
    assert np.corrcoef(first.layers["filters"].ravel(), second.layers["filters"].ravel())[0, 1] > 0.95


def test_the_rate_falls_in_a_line_and_is_scaled_for_the_vectors():
    rates = []
    with register_optimizer_step_post_hook(
        lambda own, *_: rates.append(sorted({group["lr"] for group in own.param_groups}))
    ):
        fit(RECIPE, kernels=False, max_epochs=2, batch_size=30)
    np.testing.assert_allclose(rates, np.outer([1, 0.75, 0.5, 0.25], [0.005, 0.02]))


def test_word_dropout_blanks_its_share_and_leaves_the_rows_whole():
    examples = Examples(Packed.join([[7] * 50] * 100), np.zeros(100, int))
    batches = batches_of(examples, batch_size=10, word_dropout=0.2)
    assert np.mean([batch.texts.ids == 0 for batch in batches]) == pytest.approx(0.2, abs=0.02)
    assert examples.texts.ids.all()


@pytest.mark.parametrize("kernels", [True, False])
def test_a_loss_that_is_not_finite_stops_the_run(kernels):
    with pytest.raises(UserError, match=r"optimizer\.lr"):
        fit(replace(BASE, optimizer=OptimizerSettings("sgd", 1e30)), kernels=kernels)


@pytest.mark.parametrize(
    ("base", "name", "trainer"),
    [
        (BASE, "adam", {}),
        (BASE, "adadelta", {}),
        (BASE, "adam", {"precision": "16-mixed"}),
        (BASE, "adam", {"accumulate_grad_batches": 3, "gradient_clip_val": 0.5}),
        (CHAR, "sgd", {"batch_size": 6}),
    ],
)
@pytest.mark.parametrize("within_an_epoch", [True, False])
def test_a_resumed_fit_equals_an_unbroken_one(tmp_path, monkeypatch, base, name, trainer, within_an_epoch):
    def save_and_stop(own, *arguments, save=Trainer.save_checkpoint, **options):
        if own.current_epoch == 1 and own.is_last_batch != within_an_epoch:
            save(own, *arguments, **options)
            raise InterruptedError

    settings, path = replace(base, optimizer=OptimizerSettings(name, 0.02, halve_every=1)), tmp_path / "fit.ckpt"
    run = partial(fit, settings, checkpoint=path, max_epochs=3, **trainer)
    unbroken, expected = run()
    assert not path.exists(), "a short fit pays for no checkpoint"
    with monkeypatch.context() as patch, pytest.raises(InterruptedError):
        patch.setattr(Trainer, "save_checkpoint", save_and_stop)
        run(checkpoint_seconds=0)
    # Other labels would show in the first epoch's loss, if the fit began anew.
    assert run(labels=1 - LABELS)[1].history[0] == expected.history[0]
    reported = []
    resumed, summary = run(on_epoch=reported.append)
    assert same_weights(resumed, unbroken)
    assert [e.validation_loss for e in reported] == [e.validation_loss for e in expected.history]
    assert [e.train_loss for e in summary.history] == pytest.approx([e.train_loss for e in expected.history])


def test_patience_takes_effect_under_a_decaying_rate():
    noise = np.random.default_rng(0).integers(0, 2, 120)
    _, summary = fit(RECIPE, labels=noise, max_epochs=30, patience=2, keep_last=True)
    assert len(summary.history) == summary.best_epoch + 2 < 30


def test_accumulating_two_batches_is_one_step_on_both():
    settings = replace(BASE, model=replace(BASE.model, dropout=0), optimizer=OptimizerSettings(lr=0.02, eps=1e-4))
    whole = fit(settings, max_epochs=1, batch_size=6)[0]
    halves = fit(settings, max_epochs=1, batch_size=3, accumulate_grad_batches=2)[0]
    np.testing.assert_allclose(halves.table.vectors, whole.table.vectors, atol=1e-4)


def test_clipping_bounds_the_gradients_that_the_optimizer_sees():
    norms = []

    def record(optimizer, *_):
        norms.append(torch.nn.utils.get_total_norm([p.grad for g in optimizer.param_groups for p in g["params"]]))

    with register_optimizer_step_post_hook(record):
        fit(max_epochs=1, gradient_clip_val=0.01)
    assert norms == pytest.approx([0.01] * 20, rel=1e-3)


def test_soft_targets_are_learnt_as_probabilities():
    soft = np.where(LABELS[:, None], [0.3, 0.7], [0.7, 0.3])
    model, _ = fit(labels=soft, max_epochs=10, patience=None)
    np.testing.assert_allclose(Predictor(model).predict_proba(TEXTS[SPLIT.test]).max(1).mean(), 0.7, atol=0.05)


@pytest.mark.parametrize("world_size", [1, 2, 3])
@pytest.mark.parametrize(("rows", "batch_size"), [(10, 4), (3, 128), (5, 2)])
def test_every_row_counts_once(rows, batch_size, world_size):
    task, ranks = SingleLabel(range(rows)), range(world_size)
    examples = Examples(number_tokens([["word"] * 12_000] * rows)[1], np.arange(rows))
    training = [batches_of(examples, task, rank, world_size, batch_size=batch_size) for rank in ranks]
    validation = [ValidationBatches(examples, task, 1, rank, world_size) for rank in ranks]
    for by_rank in (training, validation):
        batches = chain(*zip(*by_rank, strict=True))
        assert sum(batch.targets.sum(0) for batch in batches if batch.weight).tolist() == [1] * rows


def test_a_step_that_the_loss_scaler_skips_leaves_momentum_sound():
    settings = replace(CHAR, optimizer=OptimizerSettings("sgd", 1e-6))
    half, full = (
        fit(settings, precision=precision, batch_size=1, max_epochs=1)[1].history[0]
        for precision in ("16-mixed", "32-true")
    )
    assert half.validation_loss == pytest.approx(full.validation_loss, abs=0.01)


def test_balanced_batches():
    examples = Examples(number_tokens([["word"]] * 100)[1], np.repeat([0, 1], [95, 5]))
    batches = batches_of(examples, batch_size=100, epoch_steps=30, balanced_batches=True)
    assert len(batches) == 30
    assert np.mean([batch.targets[:, 1] for batch in batches]) == pytest.approx(0.5, abs=0.03)


def test_the_rate_halves_on_schedule():
    rates = []
    with register_optimizer_step_post_hook(lambda optimizer, *_: rates.append(optimizer.param_groups[0]["lr"])):
        fit(
            replace(CHAR, optimizer=OptimizerSettings("sgd", 1 / 64, halve_every=3)),
            epoch_steps=1,
            max_epochs=36,
            patience=None,
            batch_size=60,
        )
    assert rates == [2**-n for n in [*range(6, 17), 16] for _ in range(3)]


@pytest.mark.slow
def test_training_needs_none_of_the_pipelines_libraries():
    code = (
        "import sys, textcnn.training.learn, benchmarks.training, benchmarks.kim_epoch\n"
        "print({'hydra', 'mlflow', 'dvc', 'datasets'} & set(sys.modules))"
    )
    assert shell("-c", code, program=[sys.executable], cwd=ROOT).out.strip() == "set()"
