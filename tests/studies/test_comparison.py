from dataclasses import replace

import numpy as np
import pytest

from textcnn.studies.comparison import Metric, compare
from textcnn.studies.fits import Fits
from textcnn.studies.results import Result
from textcnn.studies.tables import as_latex, records


def result(values, splits="same", seed=0, **settings):
    fits = values if isinstance(values, Fits) else Fits(np.array(values), 0.25)
    by_metric = dict.fromkeys(("accuracy", "validation_loss"), fits)
    return Result("data", splits, {"a": 0, "b": 0} | settings, by_metric, seed=seed)


def second_row(results, metric="accuracy"):
    [table] = compare(results, Metric(metric))
    return table.rows[1]


def test_the_corrected_interval_by_hand():
    baseline, setting = result([[0.8] * 5]), result([[0.81, 0.82, 0.83, 0.84, 0.85]], a=1)
    row = second_row([baseline, setting])
    margin = 2.776 * ((1 / 5 + 1 / 4) * 0.00025) ** 0.5
    assert row.difference == pytest.approx((0.03, 0.03 - margin, 0.03 + margin), abs=1e-5)
    assert (row.verdict, second_row([baseline, setting], "validation_loss").verdict) == ("better", "worse")
    # The plain t-test, without the quarter, would call this one better.
    assert second_row([baseline, result([[0.80, 0.81, 0.82, 0.83, 0.84]], a=1)]).verdict == "within noise"


def test_every_replication_counts_when_one_side_has_more():
    thrice, once = [[0.77] * 5, [0.8] * 5, [0.83] * 5], [[0.81, 0.82, 0.83, 0.84, 0.85]]
    margin = 2.776 * ((1 / 5 + 1 / 4) * 0.00025) ** 0.5
    gain = second_row([result(thrice), result(once, a=1)]).difference
    loss = second_row([result(once), result(thrice, a=1)]).difference
    assert gain == pytest.approx((0.03, 0.03 - margin, 0.03 + margin), abs=1e-5)
    assert loss == pytest.approx((-0.03, -0.03 - margin, -0.03 + margin), abs=1e-5)


@pytest.mark.parametrize("replications", [(1, 1), (3, 1), (2, 3), (100, 10)])
@pytest.mark.parametrize(("gain", "least", "most"), [(0, 0, 0.05), (0.04, 0.9, 1)])
def test_under_folds_chance_rarely_passes_and_a_gain_does(replications, gain, least, most):
    rng = np.random.default_rng(0)

    def verdict():
        # Each setting finds its own folds hard under every seed.
        by_fold = rng.normal(0.8, 0.005, (2, 10))
        values = [rng.normal(by_fold[a] + a * gain, 0.01, (replications[a], 10)) for a in (0, 1)]
        row = second_row([result(values[0]), result(values[1], a=1)])
        assert row.difference.mean == pytest.approx(values[1].mean() - values[0].mean())
        return row.verdict

    assert least <= np.mean([verdict() != "within noise" for _ in range(150)]) <= most


@pytest.mark.parametrize("design", ["one split", "one test set", "new test rows"])
@pytest.mark.parametrize(("gain", "least", "most"), [(0, 0, 0.07), (0.15, 0.85, 1)])
def test_under_holdout_chance_rarely_passes_and_a_gain_does(design, gain, least, most):
    rng = np.random.default_rng(0)

    def verdict():
        # Each setting finds its own rows hard under every seed, so more seeds do not remove the rows' luck.
        difficulty, results = rng.random((2, 1000)), []
        for seed in range(5):
            rows = rng.choice(1000, 400, replace=False) if design == "new test rows" else np.arange(400)
            for a in (0, 1):
                is_right = difficulty[a, rows] < 0.7 + a * gain + rng.normal(0, 0.01)
                fits = Fits(np.array([[is_right.mean()]]), 0.25, rows, is_right / len(rows))
                results.append(result(fits, "same" if design == "one split" else str(seed), seed, a=a))
        return second_row(results).verdict

    assert least <= np.mean([verdict() != "within noise" for _ in range(150)]) <= most


def test_seeds_are_pooled_and_paired_only_on_the_splits_that_they_share():
    baseline = [result([[score]], f"of {seed}", seed) for seed, score in enumerate((0.5, 0.6, 0.7, 0.8))]
    setting = [result([[score]], f"of {seed}", seed, a=1) for seed, score in enumerate((0.6, 0.72, 0.78))]
    replaced = result([[0.0]], "of 0", 0)
    first, second = records(compare([replaced, *baseline, *setting], Metric()))
    assert (first["seeds"], first["mean"], first["std"]) == (4, 0.65, pytest.approx(0.1291, abs=1e-4))
    margin = 4.303 * 0.02 * (1 / 3 + 1 / 4) ** 0.5
    assert (second["seeds"], second["difference"], second["low"]) == (3, 0.1, pytest.approx(0.1 - margin, abs=1e-4))


def test_the_baseline_is_the_centre_and_other_folds_or_data_are_never_paired():
    folds = [[0.8, 0.9]]
    edited = replace(result(folds, "edited", seed=1), checksum="other")
    results = [result(folds, a=1), result(folds), result(folds, b=1), result(folds, "other", a=2), edited]
    together, *apart = compare(results, Metric())
    assert [row.variant for row in together.rows] == ["baseline", "a=1", "b=1"]
    assert [(row.variant, row.difference) for table in apart for row in table.rows] == [
        ("a=2", None),
        ("baseline", None),
    ]


def test_settings_and_splits_that_differ_get_names_that_differ():
    def of(name, lr, rows=None):
        fits = result([[0.8, 0.9]], str(rows), **{"optimizer.name": name, "optimizer.lr": lr})
        return replace(fits, splitting={"protocol.train_rows": rows, "protocol.folds": 2})

    whole, part = compare([of("adam", 1), of("adam", 2), of("sgd", 1), of("sgd", 2), of("adam", 1, 40)], Metric())
    assert [row.variant for row in whole.rows[2:]] == ["optimizer=sgd optimizer.lr=1", "optimizer=sgd optimizer.lr=2"]
    assert (whole.title, part.title) == ("data protocol.train_rows=None", "data protocol.train_rows=40")


def test_names_stay_text_in_latex():
    [table] = compare([result([[0.8, 0.9]]), result([[0.7, 0.8]], a=r"\input{x_1}&%")], Metric())
    assert r"{a=\textbackslash{}input\{x\_1\}\&\%} & 1 & 0.750 & 75.00 $\pm$ 7.07 & $-10.00$ (" in as_latex(table)
