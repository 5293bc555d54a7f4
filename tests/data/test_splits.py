import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from textcnn.config.schema import ProtocolSettings
from textcnn.data.splits import make_splits


def split(labels, groups=None, **protocol):
    groups = np.arange(len(labels)) if groups is None else groups
    return make_splits(np.array(labels), groups, np.full(len(labels), "train"), ProtocolSettings(**protocol))


@given(st.lists(st.integers(1, 40), min_size=2, max_size=5), st.sampled_from(["holdout", "cv"]), st.integers(0, 99))
def test_every_row_is_on_one_side_with_its_group(sizes, name, seed):
    labels = np.repeat(np.arange(len(sizes) + 1), [20, *sizes])
    groups = np.r_[np.arange(20), np.random.default_rng(seed).integers(20, 60, sum(sizes))]
    splits = split(labels, groups, name=name, folds=3, seed=seed)
    for one in splits:
        parts = one.train, one.validation, one.test
        assert sorted(np.concatenate(parts)) == list(range(len(labels)))
        assert sum(len(set(groups[part])) for part in parts) == len(set(groups))
    if name == "cv":
        assert sorted(np.concatenate([one.test for one in splits])) == list(range(len(labels)))


def test_a_sorted_file_is_shuffled_and_stratified():
    labels = np.repeat([0, 1], [900, 100])
    [first], [again], [other] = split(labels), split(labels), split(labels, seed=1)
    assert [np.bincount(labels[part]).tolist() for part in (first.train, first.validation, first.test)] == [
        [648, 72], [72, 8], [180, 20],
    ]  # fmt: skip
    assert first.test.tolist() == again.test.tolist() != other.test.tolist()
    assert all(np.bincount(labels[fold.test]).tolist() == [90, 10] for fold in split(labels, name="cv")[:-1])


@pytest.mark.parametrize("name", ["holdout", "cv"])
def test_merging_two_rows_hardly_moves_the_split(name):
    labels = np.arange(1000) % 2
    before, after = (split(labels, groups, name=name)[0].test for groups in (np.arange(1000), np.r_[0, 1, 0, 2:999]))
    assert len(np.setxor1d(before, after)) <= 4


def test_no_test_row_is_held_out_that_a_given_validation_file_has():
    parts, groups = np.repeat(["train", "validation"], [100, 50]), np.r_[np.arange(100), np.arange(50)]
    [only] = make_splits(np.arange(150) % 2, groups, parts, ProtocolSettings())
    assert only.test.min() >= 50
    assert len(only.train) + len(only.test) == 100


@pytest.mark.parametrize("seed", range(5))
def test_a_class_of_one_row_is_trained_on(seed):
    [only] = split([0] * 10 + [1] * 10 + [2], seed=seed)
    assert 20 in only.train
