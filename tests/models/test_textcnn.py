import numpy as np
import pytest
import torch

from textcnn.models.embedding import Embedding
from textcnn.models.textcnn import TextCNN
from textcnn.runtime.settings import TextCNNSettings

from helpers import pack


def logits(network, texts):
    packed = pack(texts)
    return network(torch.from_numpy(packed.ids), torch.from_numpy(packed.lengths))


def random_network(variant="rand", **settings):
    torch.manual_seed(0)
    table = torch.randn(9, 4)
    table[0] = 0
    network = TextCNN(Embedding(table, variant), 3, TextCNNSettings(**settings))
    for parameter in (network.filters, network.bias):
        torch.nn.init.normal_(parameter)
    return network.eval()


def test_a_network_worked_out_by_hand():
    table = torch.tensor([[0.0, 0], [1, 2], [3, -1], [-2, 1]])
    network = TextCNN(Embedding(table, "rand"), 2, TextCNNSettings(widths=(1, 2), maps=1)).eval()
    network.filters.data = torch.tensor([[-1.0, 0], [1, 1], [2, -1]])
    network.bias.data = torch.tensor([0.5, -1])
    network.output.weight.data, network.output.bias.data = torch.tensor([[1.0, 0], [1, -1]]), torch.tensor([0.0, 1])
    # The text 1 2 3 is padded to 0 1 2 3 0.
    #   Width 1 gives 0, -1, -3, 2, 0; with its bias the highest is 2.5.
    #   Width 2 gives 0+0, 3+7, 2-5, -1+0; with its bias the highest is 9.
    # The empty text has only the biases: 0.5, and -1, which ReLU makes 0.
    assert logits(network, [[1, 2, 3], []]).tolist() == [[2.5, 2.5 - 9 + 1], [0.5, 1.5]]


@pytest.mark.parametrize("variant", ["rand", "static", "multichannel"])
def test_equals_the_papers_equations_text_by_text(variant):
    network = random_network(variant, widths=(1, 3, 3, 6), maps=(2, 3, 1, 2), activation="tanh")
    texts = [[1, 2], [], [3, 0, 4, 5, 6, 7, 8, 1], [8]]
    expected = []
    for text in texts:
        channels = [channel.detach().numpy()[[0] * 5 + text + [0] * 5] for channel in network.embedding.channels]
        features = [
            max(np.tanh(sum(np.sum(w.T * x[i : i + h]) for x in channels) + b) for i in range(len(text) + 11 - h))
            for h, filters, biases in network.regions()
            for w, b in zip(filters.detach().numpy(), biases.tolist(), strict=True)
        ]
        expected.append(network.output.weight.detach().numpy() @ features + network.output.bias.detach().numpy())
    np.testing.assert_allclose(logits(network, texts).detach(), expected, atol=1e-5)


@pytest.mark.parametrize(("pooling", "pool"), [("max", np.max), ("average", np.mean)])
def test_valid_padding_has_the_windows_within_a_text(pooling, pool):
    network = random_network(widths=(1, 3, 6), maps=2, activation="tanh", pooling=pooling, padding="valid")
    table = network.embedding.weight.detach().numpy()
    texts = [[1, 2], [], [3, 0, 4, 5, 6, 7, 8, 1], [8], [4, 5, 6]]
    expected = []
    for text in texts:
        features = []
        for h, filters, biases in network.regions():
            x = table[text + [0] * (h - len(text))]
            windows = np.stack([x[i : i + h] for i in range(len(x) - h + 1)])
            sums = np.einsum("nhd,fdh->nf", windows, filters.detach().numpy())
            features.extend(pool(np.tanh(sums + biases.detach().numpy()), axis=0))
        expected.append(network.output.weight.detach().numpy() @ features + network.output.bias.detach().numpy())
    np.testing.assert_allclose(logits(network, texts).detach(), expected, atol=1e-5)


@pytest.mark.parametrize(
    "settings", [{}, {"pooling": "average"}, {"pooling": "k_max"}, {"input_dropout": 0.5}, {"padding": "valid"}]
)
def test_multiplying_each_word_once_gives_the_same_logits_and_gradients(settings):
    network = random_network("multichannel", widths=(1, 3, 6), maps=(2, 3, 1), activation="tanh", **settings)
    texts = [[1, 2, 1], [], [3, 0, 5, 5, 8, 1], [8]]
    words, places = torch.from_numpy(pack(texts).ids).unique(return_inverse=True)
    results = []
    for output in (logits(network, texts), network.forward_by_word(words, places, torch.tensor([3, 0, 6, 1]))):
        results.append((output, *torch.autograd.grad(output.square().sum(), list(network.parameters()))))
    torch.testing.assert_close(*results, rtol=1e-4, atol=1e-5)


@pytest.mark.parametrize(
    ("variant", "moved"), [("static", [False]), ("non_static", [True]), ("multichannel", [True, False])]
)
def test_which_channels_learn(variant, moved):
    network = random_network(variant)
    before = [channel.clone() for channel in network.embedding.channels]
    logits(network, [[1, 0, 2]]).sum().backward()
    torch.optim.SGD(network.parameters(), 0.1).step()
    assert [not torch.equal(*pair) for pair in zip(before, network.embedding.channels, strict=True)] == moved
    assert not network.embedding.table().vectors[0].any()


def test_max_norm_rescales_only_the_classes_above_it():
    network = random_network(widths=(1,), maps=2, max_norm=3)
    network.output.weight.data = torch.tensor([[6.0, 8], [1, 2], [0, -3]])
    network.constrain()
    np.testing.assert_allclose(network.output.weight.detach(), [[1.8, 2.4], [1, 2], [0, -3]], atol=1e-5)
