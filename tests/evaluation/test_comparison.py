from dataclasses import replace

import numpy as np
import pytest

from textcnn.evaluation.comparison import Trial, compare, paired_difference


def trial(accuracies, splits="same", is_right=None, **settings):
    return Trial("data", splits, {"a": 0, "b": 0} | settings, np.array(accuracies), 0.25, is_right)


def test_the_corrected_interval_by_hand():
    difference = paired_difference(trial([[0.81, 0.82, 0.83, 0.84, 0.85]]), trial([[0.8] * 5]))
    margin = 2.776 * ((1 / 5 + 1 / 4) * 0.00025) ** 0.5  # The plain t-test, without the quarter, would call it better.
    assert (difference.low, difference.high) == pytest.approx((0.03 - margin, 0.03 + margin), abs=1e-5)
    assert paired_difference(trial([[0.80, 0.81, 0.82, 0.83, 0.84]]), trial([[0.8] * 5])).verdict == "within noise"


@pytest.mark.parametrize(("gain", "least", "most"), [(0, 0, 0.07), (0.1, 0.9, 1)])
def test_on_a_fixed_split_luck_rarely_passes_and_a_gain_does(gain, least, most):
    rng = np.random.default_rng(0)

    def fits(chance):
        is_right = rng.random((3, 500)) < chance + rng.normal(0, 0.015, (3, 1))
        return trial(is_right.mean(1, keepdims=True), is_right=is_right.mean(0))

    found = [paired_difference(fits(0.7 + gain), fits(0.7)).verdict != "within noise" for _ in range(300)]
    assert least <= np.mean(found) <= most


def test_the_baseline_is_the_centre_and_other_folds_are_never_paired():
    folds = [[0.8, 0.9]]
    together, apart = compare([trial(folds, a=1), trial(folds), trial(folds, b=1), trial(folds, "other", a=2)])
    assert [entry.variant for entry in together] == ["baseline", "a=1", "b=1"]
    assert [entry.difference for entry in apart] == [None]


def test_settings_and_splits_that_differ_get_names_that_differ():
    def of(name, lr, rows=None):
        fits = trial([[0.8, 0.9]], str(rows), **{"optimizer.name": name, "optimizer.lr": lr})
        return replace(fits, splitting={"protocol.train_rows": rows, "protocol.folds": 2})

    whole, part = compare([of("adam", 1), of("adam", 2), of("sgd", 1), of("sgd", 2), of("adam", 1, rows=40)])
    assert [entry.variant for entry in whole[2:]] == ["optimizer=sgd optimizer.lr=1", "optimizer=sgd optimizer.lr=2"]
    assert (whole[0].title, part[0].title) == ("data protocol.train_rows=None", "data protocol.train_rows=40")
