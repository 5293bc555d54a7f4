import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from textcnn.models.pooling import build_pooling
from textcnn.runtime.settings import TextCNNSettings


def k_max(values):
    kept = sorted(sorted(range(len(values)), key=lambda n: -values[n])[:3])
    return [*(values[n] for n in kept), 0, 0][:3]


def local_max(values):
    """Five tokens and two pads a side make three stretches of three."""
    return [max(stretch, default=0) for stretch in (values[:3], values[3:6], values[6:])]


FORMULAS = {
    "max": lambda values: [max(values)],
    "average": lambda values: [np.mean(values)],
    "k_max": k_max,
    "local_max": local_max,
}


@pytest.mark.parametrize("name", FORMULAS)
@given(
    texts=st.lists(
        st.lists(st.tuples(st.integers(-3, 3), st.integers(-3, 3)), min_size=1, max_size=20), min_size=1, max_size=4
    )
)
def test_a_batch_equals_the_formula_text_by_text(name, texts):
    pooling = build_pooling(TextCNNSettings(widths=(3,), pooling=name, pool_size=3, pool_length=5))
    pooled = pooling(
        torch.tensor([window for text in texts for window in text]).float(), torch.tensor(list(map(len, texts)))
    )
    expected = [np.transpose([FORMULAS[name](values) for values in zip(*text, strict=True)]).ravel() for text in texts]
    assert pooled.shape[1] == 2 * pooling.size
    np.testing.assert_allclose(pooled, expected, atol=1e-6)
