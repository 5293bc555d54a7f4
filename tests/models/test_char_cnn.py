import numpy as np
import pytest
import torch
from hypothesis import assume, given
from hypothesis import strategies as st

from textcnn import UserError
from textcnn.config.compose import compose_settings
from textcnn.models import char_shortcut
from textcnn.models.char_cnn import CharCNN
from textcnn.models.embedding import Embedding
from textcnn.runtime.settings import CharCNNSettings, Layer

from helpers import pack

LAYERS = st.builds(
    Layer,
    st.integers(1, 4),
    st.integers(1, 6),
    st.integers(1, 3),
    st.integers(1, 3),
    st.sampled_from(["valid", "same"]),
)


def one_hot_table(tokens):
    return torch.eye(tokens + 1)[:, 1:]


def build(overrides, classes=4):
    torch.manual_seed(0)
    return CharCNN(Embedding(one_hot_table(69), "one_hot"), classes, compose_settings(overrides).model)


def tensors(texts):
    return torch.from_numpy(pack(texts).ids), torch.from_numpy(pack(texts).lengths)


@pytest.mark.parametrize(("size", "flat", "millions"), [("small", 8704, 11.3), ("large", 34816, 95.9)])
def test_the_papers_sizes(size, flat, millions):
    with torch.device("meta"):
        network = build([f"model=char_cnn_{size}"])
    assert network.settings.lengths == [336, 110, 108, 106, 104, 34]
    assert network.settings.receptive_fields == [9, 33, 51, 69, 87, 123]
    assert network.hidden[0].in_features == flat
    assert round(sum(weights.numel() for weights in network.parameters()) / 1e6, 1) == millions


def test_a_length_too_short_is_refused_with_the_minimum():
    assert build(["model=char_cnn_small", "tokenizer.length=123"])(*tensors([[1, 2]])).shape == (1, 4)
    with pytest.raises(UserError, match="minimum is 123"):
        compose_settings(["model=char_cnn_small", "tokenizer.length=122"])


def active_after_a_step(features):
    """The share of the second layer's ReLUs that fire, after one step of Adam at the default rates."""
    layer = f"{{features:{features},kernel:7,pool:3}}"
    network = build(
        ["model=char_cnn_small", "tokenizer.length=33", f"model.layers=[{layer},{layer}]", "model.dense=[64]"]
    )
    scales = network.lr_scales(rows=10_000)
    optimizer = torch.optim.Adam(
        {"params": weights, "lr": 0.0005 * scales.get(weights, 1)} for weights in network.parameters()
    )
    texts = tensors(torch.randint(1, 27, (16, 33)).tolist())
    torch.nn.functional.cross_entropy(network(*texts), torch.randint(4, (16,))).backward()
    optimizer.step()
    outputs = []
    network.convolutions[1].register_forward_hook(lambda _, __, output: outputs.append(output))
    network(*texts)
    return (outputs[0] > 0).float().mean().item()


def test_a_step_silences_no_more_of_the_large_network_than_of_the_small():
    assert active_after_a_step(1024) == pytest.approx(active_after_a_step(256), abs=0.05)


def test_the_papers_gaussian_init():
    network = build(["model=char_cnn_small"])
    network.init_gaussian()
    assert not network.lr_scales(rows=64)
    assert [round(layer.weight.std().item(), 3) for layer in (*network.convolutions, network.hidden[0])] == [0.05] * 7


def test_a_network_worked_out_by_hand():
    settings = CharCNNSettings("char_cnn_small", 5, (Layer(1, 2, pool=2),), ())
    network = CharCNN(Embedding(one_hot_table(2), "one_hot"), 1, settings)
    network.convolutions[0].weight.data = torch.tensor([[[1.0, 2], [4, -8]]])  # [filter, character, offset]
    network.output.weight.data = torch.tensor([[1.0, 10]])
    # 1 2 1 0 0 gives 1-8, 4+2, 1+0, 0, which pool to 6 and 1.
    assert network(*tensors([[1, 2, 1]])).item() == 6 + 10 * 1


@given(
    st.lists(LAYERS, min_size=1, max_size=3),
    st.booleans(),
    st.booleans(),
    st.integers(20, 150),
    st.lists(st.integers(0, 150), min_size=1, max_size=5),
)
def test_the_shortcut_has_the_same_outputs_and_gradients(layers, global_max, one_hot, length, sizes):
    try:
        settings = CharCNNSettings("char_cnn_small", length, tuple(layers), (5,), 0, global_max, gaussian_std=0.7)
    except UserError:
        assume(False)
    torch.manual_seed(0)
    table = one_hot_table(6) if one_hot else torch.randn(7, 3) * torch.arange(7).sign()[:, None]
    network = CharCNN(Embedding(table, "one_hot" if one_hot else "rand"), 3, settings).double()
    network.init_gaussian()
    batch = tensors([np.random.default_rng(size).integers(0, 7, min(size, length)) for size in sizes])
    plain, short = network(*batch), char_shortcut.logits(network, *batch)
    torch.testing.assert_close(short, plain)
    torch.testing.assert_close(
        *(torch.autograd.grad(logits.sin().sum(), network.parameters()) for logits in (short, plain))
    )


def test_the_large_network_trains():
    network = build(["model=char_cnn_large", "tokenizer.length=150"]).eval()
    batch, labels = tensors([[n + 1] * 20 for n in range(4)]), torch.arange(4)
    optimizer, losses = torch.optim.SGD(network.parameters(), 0.002), []
    for _ in range(4):
        optimizer.zero_grad()
        losses.append(torch.nn.functional.cross_entropy(char_shortcut.logits(network, *batch), labels))
        losses[-1].backward()
        optimizer.step()
    assert losses == sorted(losses, reverse=True)
    assert losses[-1] < losses[0]
