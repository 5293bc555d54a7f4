"""What a step in plain torch would cost on a GPU, counted on the CPU."""

from dataclasses import replace

import numpy as np
import pytest
import torch
from pytorch_lightning import Callback
from torch.nn import functional
from torch.optim.optimizer import register_optimizer_step_post_hook
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves

from textcnn.config.schema import EmbeddingSettings, OptimizerSettings, Settings, TrainerSettings
from textcnn.runtime.settings import ModuleSettings, TextCNNSettings
from textcnn.runtime.task import SingleLabel
from textcnn.runtime.text.vocabulary import number_tokens
from textcnn.training.corpus import Corpus, Examples
from textcnn.training.fit import fit
from textcnn.training.module import ClassifierModule
from textcnn.training.spec import initialise

RNG = np.random.default_rng(0)
WORDS, TEXTS = number_tokens([[f"w{n}" for n in RNG.integers(0, 900, RNG.integers(20))] for _ in range(120)])
ROWS = np.arange(120)
CORPUS = Corpus(SingleLabel(["a", "b"]), WORDS, Examples(TEXTS, ROWS % 2), ROWS, ROWS)
TEXTCNN = TextCNNSettings(widths=(2,), maps=4, dropout=0)

BY_ROW = {"embedding", "index", "index_select", "index_put_", "detach"}
# Each reads a number from the device, or has an output whose shape depends on the data.
WAITING = {"_local_scalar_dense", "nonzero", "masked_select", "_unique2", "unique_dim", "unique_consecutive", "equal"}


class Bag(torch.nn.Module):
    """A user's network. It also looks up a word that may not be in the batch."""

    def __init__(self, embedding, classes, reads_weight=False):
        super().__init__()
        self.embedding, self.reads_weight = embedding, reads_weight
        self.output = torch.nn.Linear(embedding.embedding_dim, classes)

    def forward(self, ids, lengths):
        x = self.embedding(ids) * self.embedding(ids.new_tensor([7]))
        if self.reads_weight:
            x = x + functional.embedding(ids % len(self.embedding.weight), self.embedding.weight, padding_idx=0)
        return self.output(x.sum(1) / lengths[:, None])


class Observer(Callback):
    """With it, the table's gradient is autograd's own."""

    def on_before_optimizer_step(self, trainer, module, optimizer):
        assert module.network.embedding.tuned.grad.any()


def own(**arguments):
    return ModuleSettings(f"{__name__}.Bag", {"_target_": f"{__name__}.Bag", **arguments})


def prepare(model, optimizer="adam", callbacks=None, **trainer):
    options = {"max_epochs": 1, "batch_size": 6, "accelerator": "cpu", "kernels": False, "adversarial": 0.05} | trainer
    settings = Settings(
        embedding=EmbeddingSettings(dim=5),
        model=model,
        optimizer=OptimizerSettings(optimizer, 0.02, 1e-4),
        trainer=TrainerSettings(**options),
    )
    spec, network = initialise(CORPUS, ROWS, replace(settings, callbacks=callbacks or {}))
    return ClassifierModule(network, spec), *spec.encode(CORPUS, ROWS, ROWS[:0])


class Counter(TorchDispatchMode):
    """Counts from the first update, which makes the optimizer's state, to the last."""

    def __init__(self, table):
        super().__init__()
        self.table_shape = table.shape
        self.steps, self.shapes = [[]], set()

    def __torch_dispatch__(self, operation, types, arguments=(), options=None):
        result = operation(*arguments, **(options or {}))
        name = operation.overloadpacket.__name__
        inputs, outputs = (
            [each for each in tree_leaves(tree) if torch.is_tensor(each)] for tree in (arguments, result)
        )
        touched = outputs if name.startswith("new_") else inputs + outputs
        if name not in BY_ROW and any(tensor.shape == self.table_shape for tensor in touched):
            self.steps[-1].append(f"{name} on the table")
        is_masking = name.startswith("index") and any(tensor.dtype == torch.bool for tensor in inputs)
        is_unsized = name == "repeat_interleave" and not (options or {}).get("output_size")
        if name in WAITING or is_masking or is_unsized:
            self.steps[-1].append(name)
        if name in ("convolution", "scatter_reduce"):
            self.shapes.add(inputs[0].shape)
        return result


def count(module, *examples):
    with (
        Counter(module.network.embedding.tuned) as counter,
        register_optimizer_step_post_hook(lambda *_: counter.steps.append([])),
    ):
        fit(module, *examples)
    assert len(counter.steps) > 5
    return counter


@pytest.mark.parametrize(
    ("model", "options"),
    [
        (TEXTCNN, {}),
        (TEXTCNN, {"optimizer": "adadelta", "precision": "bf16-mixed"}),
        (own(), {"accumulate_grad_batches": 2, "gradient_clip_val": 0.1}),
        (own(), {"precision": "16-mixed"}),
    ],
)
def test_a_step_touches_only_its_rows_and_waits_at_most_once(model, options):
    # The loss scaler must ask whether the gradients overflowed.
    allowed = ["_local_scalar_dense"] if options.get("precision") == "16-mixed" else []
    for costs in count(*prepare(model, **options)).steps[1:-1]:
        assert costs == allowed


@pytest.mark.parametrize("model", [TEXTCNN, ModuleSettings("dpcnn", {"maps": 5, "blocks": 1})])
def test_a_fit_meets_few_shapes(model):
    assert 0 < len(count(*prepare(model, batch_size=10)).shapes) <= 7


@pytest.mark.parametrize("model", [TEXTCNN, own(), own(reads_weight=True)])
def test_the_rows_get_the_update_that_a_whole_gradient_gives(model):
    weights = []
    for callbacks in ({}, {"observer": {"_target_": f"{__name__}.Observer"}}):
        module, train, validation = prepare(model, callbacks=callbacks, accumulate_grad_batches=3)
        network = module.network
        train.texts.ids[train.texts.ids == 7] = 8  # A word outside the batch is no part of the update.
        start = network.embedding.tuned.detach().clone()
        fit(module, train, validation)
        assert (network.embedding.tuned - start).abs().max() > 0.005
        weights.append(network.state_dict())
    torch.testing.assert_close(*weights, rtol=0, atol=1e-5)
