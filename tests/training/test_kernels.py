"""The compiled path against the plain network, with autograd and torch's own optimizers."""

import copy

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch.nn import functional

from textcnn.config.schema import OptimizerSettings
from textcnn.models.embedding import Embedding, Shift
from textcnn.models.pooling import MaxOverTime
from textcnn.models.textcnn import ACTIVATIONS, TextCNN
from textcnn.runtime.settings import TextCNNSettings
from textcnn.runtime.task import MultiLabel, SingleLabel
from textcnn.training.steps.choice import covers
from textcnn.training.steps.kernel_network import KernelNetwork
from textcnn.training.steps.kernel_step import KernelOptimizer
from textcnn.training.steps.kernels.convolution import shard_filters
from textcnn.training.steps.kernels.head import dropout_scales
from textcnn.training.steps.torch_step import adversarial_shift

from helpers import pack

WORDS, CLASSES = 40, 3
WEIGHTS = np.float32([0.5, 1, 2])
ONE_HOT = np.eye(CLASSES, dtype=np.float32)
VARIANTS = ["rand", "static", "non_static", "multichannel"]
# Sizes fall on both sides of each vector width.
REGIONS = st.lists(st.tuples(st.integers(1, 7), st.sampled_from([1, 5, 16, 17, 64, 100])), min_size=1, max_size=3)
TEXTS = st.lists(st.lists(st.integers(0, WORDS - 1), max_size=30), min_size=1, max_size=9)


def build(regions, dim, variant="rand", activation="relu", seed=0, padding="wide"):
    torch.manual_seed(seed)
    table = torch.randn(WORDS, dim) / dim**0.5
    table[0] = 0
    widths, maps = zip(*regions, strict=True)
    network = TextCNN(
        Embedding(table, variant),
        CLASSES,
        TextCNNSettings("textcnn", widths, maps, activation, dropout=0.3, max_norm=0.5, padding=padding),
    )
    for parameter in (network.filters, network.bias):
        torch.nn.init.normal_(parameter, std=0.2)
    return network


def row_weights(texts):
    return np.resize(np.float32([0.25, 1.75, 1, 0]), len(texts))


def plain_loss(network, texts, labels, seed, multilabel=False):
    """Under the same dropout as the kernels draw."""
    scales = torch.from_numpy(dropout_scales(seed, len(texts), len(network.bias), 0.3))
    with network.eval().dropout.register_forward_hook(lambda module, inputs, z: z * scales):
        logits = network(torch.from_numpy(texts.ids), torch.from_numpy(texts.lengths))
    targets, weights = torch.from_numpy(labels), torch.from_numpy(WEIGHTS)
    factors = torch.from_numpy(row_weights(texts)).to(logits) / len(texts)
    if not multilabel:
        return -(weights * targets * logits.log_softmax(1)).sum(1) @ factors
    positive, negative = weights * functional.logsigmoid(logits), functional.logsigmoid(-logits)
    return -(targets * positive + (1 - targets) * negative).sum(1) @ factors


@given(
    REGIONS,
    st.sampled_from([1, 7, 16, 64, 75]),
    st.sampled_from(VARIANTS),
    st.sampled_from(list(ACTIVATIONS)),
    TEXTS,
    st.integers(1, 8),
    st.booleans(),
    st.sampled_from(["wide", "valid"]),
)
def test_outputs_and_gradients(regions, dim, variant, activation, texts, threads, multilabel, padding):
    network, texts = build(regions, dim, variant, activation, padding=padding), pack(texts)
    labels = np.resize(np.float32([[1, 0, 0], [0.2, 0.5, 0.3], [0, 0, 1]]), (len(texts), CLASSES))  # hard and soft
    compiled, exact = (
        KernelNetwork(network, WEIGHTS, (MultiLabel if multilabel else SingleLabel)("abc")),
        copy.deepcopy(network).double().eval(),
    )
    compiled.shards = shard_filters(regions, threads)
    expected = exact(torch.from_numpy(texts.ids), torch.from_numpy(texts.lengths))
    np.testing.assert_allclose(compiled.logits(texts), expected.detach(), rtol=1e-4, atol=1e-5)

    gradients, loss = (
        compiled.gradients(texts, labels, row_weights(texts), 7),
        plain_loss(exact, texts, labels, 7, multilabel),
    )
    loss.backward()
    assert gradients.loss == pytest.approx(loss.item(), rel=1e-4, abs=1e-6)
    for name, parameter in exact.named_parameters():
        ours = np.zeros(parameter.shape)
        ours[gradients.rows.get(name, ...)] = gradients.values[name]
        np.testing.assert_allclose(ours, parameter.grad, rtol=1e-3, atol=1e-5, err_msg=name)


@pytest.mark.parametrize("variant", ["non_static", "multichannel"])
def test_adversarial_gradients_are_those_at_the_worst_nearby_vectors(variant):
    network, texts, labels = build([(1, 5), (3, 17)], 16, variant, "tanh"), pack([[1, 2, 3, 0], [3, 4]]), ONE_HOT[:2]
    plain, moved, table = copy.deepcopy(network), copy.deepcopy(network), network.embedding.tuned.detach().clone()
    (clean := plain_loss(moved, texts, labels, 7)).backward()
    for row, gradient in enumerate(moved.embedding.tuned.grad[1:5], 1):
        moved.embedding.tuned.data[row] += 0.1 * gradient / gradient.norm()
    moved.zero_grad()
    (worst := plain_loss(moved, texts, labels, 7)).backward()
    assert worst > clean

    gradients = KernelNetwork(network, WEIGHTS, SingleLabel("abc")).gradients(
        texts, labels, row_weights(texts), 7, epsilon=0.1
    )

    def shifted_loss(shift):
        with plain.embedding.shifted(shift):
            return plain_loss(plain, texts, labels, 7)

    zero = Shift(torch.arange(6), torch.zeros(6, 16), takes_gradient=False)
    shifted_loss(adversarial_shift(shifted_loss, zero, 0.1)).backward()
    assert torch.equal(network.embedding.tuned, table)
    for (name, expected), theirs in zip(moved.named_parameters(), plain.parameters(), strict=True):
        ours = np.zeros(expected.shape)
        ours[gradients.rows.get(name, ...)] = gradients.values[name]
        np.testing.assert_allclose(ours, expected.grad, atol=1e-5, err_msg=name)
        np.testing.assert_allclose(theirs.grad, expected.grad, atol=1e-5, err_msg=name)


def torch_step(network, settings):
    """Torch's own optimizers. Under Adam the table goes to SparseAdam, with the rows that occur."""
    table = network.embedding.tuned
    is_row_wise = settings.name == "adam" and table is not None
    others = [parameter for parameter in network.parameters() if not (is_row_wise and parameter is table)]
    dense = {
        "adadelta": torch.optim.Adadelta(others, settings.lr, settings.rho, settings.eps),
        "sgd": torch.optim.SGD(others, settings.lr, settings.momentum),
        "adam": torch.optim.Adam(others, settings.lr, eps=settings.eps),
    }[settings.name]
    sparse = is_row_wise and torch.optim.SparseAdam([table], settings.lr, eps=settings.eps)

    def step(ids):
        dense.step()
        if sparse:
            rows = torch.from_numpy(ids).unique()
            table.grad = torch.sparse_coo_tensor(rows[None], table.grad[rows], table.shape, check_invariants=True)
            sparse.step()

    return step


def batches(count):
    rng = np.random.default_rng(0)
    for _ in range(count):
        # Zipf's law, so that rare rows miss many steps.
        yield pack([rng.zipf(1.5, rng.integers(0, 8)) % WORDS for _ in range(4)]), ONE_HOT[rng.integers(0, CLASSES, 4)]


OPTIMIZERS = [
    OptimizerSettings("adadelta", 1.0, 1e-6),
    OptimizerSettings("adam", 0.003, 1e-5),
    OptimizerSettings("sgd", 0.02),
]


@pytest.mark.parametrize("variant", VARIANTS)
@pytest.mark.parametrize("settings", OPTIMIZERS, ids=lambda settings: settings.name)
def test_weights_after_many_steps(variant, settings):
    ours = build([(2, 17), (3, 5)], 70, variant, "tanh")
    theirs, start = copy.deepcopy(ours), ours.filters.clone()
    compiled = KernelNetwork(ours, WEIGHTS, SingleLabel("abc"))
    optimizer, step = KernelOptimizer(ours.parameters(), ours, settings), torch_step(theirs, settings)
    for seed, (texts, labels) in enumerate(batches(100)):
        optimizer.gradients = compiled.gradients(texts, labels, row_weights(texts), seed)
        optimizer.step()
        theirs.zero_grad()
        plain_loss(theirs, texts, labels, seed).backward()
        step(texts.ids)
        theirs.constrain()
    assert (ours.filters - start).abs().max() > 0.01
    torch.testing.assert_close(ours.state_dict(), theirs.state_dict(), rtol=0, atol=2e-5)


def test_dropout_is_fair_and_differs_by_seed():
    first, second = dropout_scales(1, 200, 300, 0.2), dropout_scales(2, 200, 300, 0.2)
    assert np.unique(first).tolist() == [0, 1.25]
    assert (first == 0).mean() == pytest.approx(0.2, abs=0.01)
    assert ((first == 0) & (second == 0)).mean() == pytest.approx(0.04, abs=0.005)


def test_a_users_own_layer_is_left_to_torch():
    class Own(MaxOverTime):
        pass

    network = build([(2, 2)], 2)
    assert covers(network)
    network.pooling = Own()
    assert not covers(network)
