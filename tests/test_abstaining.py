import json
import runpy
import sys
from dataclasses import replace
from pathlib import Path
from random import Random

import numpy as np
import pytest
from scipy import special, stats
from sklearn.metrics import roc_auc_score

import textcnn
from textcnn.abstention import choose_policy
from textcnn.evaluation.trials import Trials
from textcnn.runtime.folder import read_model
from textcnn.runtime.predictor import Predictor

from helpers import ROOT, write_table

TINY = {"experiment": "recommended", "embedding": "rand", "maps": 16, "max_epochs": 4, "lr": 0.01}
SMALLER = ["embedding.dim=32", "trainer.refit=false", "embedding.quantised=true"]


def messages(count, seed):
    """Most have their class's keyword. The rest have none, so the model must guess."""
    rng = Random(seed)
    labels = [rng.choice("abc") for _ in range(count)]
    fillers = [" ".join(f"w{rng.randrange(30)}" for _ in range(5)) for _ in labels]
    keys = [f"key{label}" if rng.random() < 0.85 else "w0" for label in labels]
    return [f"{key} {filler}" for key, filler in zip(keys, fillers, strict=True)], labels


HELD_OUT, NEW = messages(500, 1), messages(200, 2)
OFF_TOPIC = [f"key{'abc'[n % 3]} visa for japan {'and tokyo ' * (n % 4)}w{n % 30}" for n in range(60)]
MIXED = [*NEW[0][:60], *OFF_TOPIC[:10], "", "zzz"]


def with_second_label(labels):
    return [[label, "ab"] if label in "ab" else [label] for label in labels]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """A model, a multi-label one, and a calibrated copy of each."""
    folder = tmp_path_factory.mktemp("abstaining")
    texts, labels = messages(600, 0)
    for name, form, overrides in (("single", list, SMALLER), ("multi", with_second_label, SMALLER[:2])):
        classifier = textcnn.TextClassifier(**TINY, overrides=overrides).fit(texts, form(labels))
        classifier.save(folder / name)
        classifier.calibrate(HELD_OUT[0], form(HELD_OUT[1]), precision=0.97, off_topic=OFF_TOPIC[10:])
        classifier.save(folder / f"{name}-strict")
    write_table(folder / "held_out.csv", zip(*HELD_OUT, strict=True))
    write_table(folder / "new.csv", zip(*NEW, strict=True))
    (folder / "other.txt").write_text("\n".join(OFF_TOPIC[10:]))
    return folder


@pytest.mark.parametrize("name", ["single", "multi"])
def test_scope_finds_off_topic_texts_that_the_probability_trusts(folder, name):
    model = textcnn.load(folder / name)
    texts = [text for text in (*NEW[0], *OFF_TOPIC) if text.startswith("key")]
    is_in_scope = ["visa" not in text for text in texts]
    assert roc_auc_score(is_in_scope, model.in_scope(texts)) > 0.99
    assert roc_auc_score(is_in_scope, model.classify(texts).confidence) < 0.99


def test_a_texts_scope_is_its_own_and_the_same_without_kernels(folder, monkeypatch):
    scores = textcnn.load(folder / "single").in_scope(iter(MIXED))
    monkeypatch.setattr("textcnn.runtime.kernels.loading._import", lambda name: None)
    plain = textcnn.load(folder / "single")
    np.testing.assert_allclose([plain.in_scope([text])[0] for text in MIXED], scores, atol=1e-4)
    assert scores[-1] == scores[-2] < scores[:-2].min()
    assert plain.in_scope([]).shape == (0,)


def test_the_stored_form_gives_the_relative_mahalanobis_distance():
    from sklearn.covariance import EmpiricalCovariance

    from textcnn.training.scope import DISTANCE_WEIGHT, SHRINKAGE, fit_gaussians

    rng, classes = np.random.default_rng(0), np.arange(300) % 3
    x = rng.normal(size=(300, 8)) + 2 * np.eye(8)[classes] + 1
    x /= np.linalg.norm(x, axis=1, keepdims=True)

    def distances(spread, centre):
        covariance = EmpiricalCovariance().fit(spread).covariance_
        covariance += SHRINKAGE * np.trace(covariance) / 8 * np.eye(8)
        return np.einsum("ij,jk,ik->i", x - centre, np.linalg.inv(covariance), x - centre)

    centres = np.array([x[classes == label].mean(0) for label in range(3)])
    nearest = np.min([distances(x - centres[classes], centre) for centre in centres], 0)
    expected = DISTANCE_WEIGHT * (distances(x, x.mean(0)) - nearest)
    np.testing.assert_allclose(fit_gaussians(x, classes).score(7 * x), expected, atol=0.01)


@pytest.mark.parametrize("name", ["v1-textcnn", "v3-recipe"])
def test_an_older_models_scope_is_its_highest_logit(name):
    model = textcnn.load(ROOT / "tests/inference/stored" / name)
    np.testing.assert_array_equal(model.in_scope(MIXED), model.decision_function(MIXED).max(1))


def test_a_stored_policy_gives_the_same_answers():
    model = textcnn.load(ROOT / "tests/inference/stored/v4-policy")
    texts = ["keya w1 w2 w3 w4 w5", "w0 w7 w8 w9 w10 w11", "keyb visa for japan and tokyo w3"]
    np.testing.assert_allclose(model.in_scope(texts), [30.8081, 18.2430, 29.9808], atol=1e-3)
    assert model.predict(texts).tolist() == ["a", None, None]


def simulated(rng, rows, chance_right):
    confidence = rng.random(rows)
    scope, everywhere = confidence + rng.normal(0, 0.2, rows), np.ones(rows, bool)
    return Trials(
        confidence, scope, everywhere, rng.random(rows) < chance_right(confidence), ~everywhere, np.arange(rows)
    )


@pytest.mark.parametrize("chance_right", [lambda p: 0.949 + 0 * p, lambda p: 0.91 + 0.06 * p], ids=["flat", "rising"])
def test_the_promise_fails_at_most_one_time_in_ten_in_spite_of_the_search(chance_right):
    rng = np.random.default_rng(0)
    population, failures = simulated(rng, 50_000, chance_right), 0
    for _ in range(400):
        try:
            policy = choose_policy(simulated(rng, 1500, chance_right), 0.95)
        except textcnn.UserError:
            continue
        failures += chance_right(population.confidence[population.answered(policy)]).mean() < 0.95
    assert 0 < failures <= stats.binom.ppf(0.95, 400, 0.1)


def test_a_model_that_is_95_percent_accurate_answers_most_texts_at_99_percent():
    rng, coverages = np.random.default_rng(0), []
    for _ in range(20):
        logits = np.abs(rng.normal(6, 12**0.5, 3000))  # A variance of twice the mean is calibrated.
        confidence, everywhere = special.expit(logits), np.ones(3000, bool)
        trials = Trials(confidence, logits, everywhere, rng.random(3000) < confidence, ~everywhere, np.arange(3000))
        coverages.append(trials.answered(choose_policy(trials, 0.99)).mean())
    assert confidence.mean() == pytest.approx(0.955, abs=0.01)
    assert np.median(coverages) > 0.7


def test_calibrate_then_predict_and_evaluate(cli, folder):
    source = {path: path.read_bytes() for path in (folder / "single").iterdir()}
    options = "--precision=0.97", f"--off-topic={folder / 'other.txt'}", "-o", "strict"
    chosen = json.loads(cli("calibrate", folder / "single", folder / "held_out.csv", *options).out)
    assert source == {path: path.read_bytes() for path in source}
    assert (chosen["off_topic"], chosen["target"]) == (50, 0.97)
    model, plain = textcnn.load("strict"), textcnn.load(folder / "single")
    assert model.policy == textcnn.load(folder / "single-strict").policy
    np.testing.assert_array_equal(model.predict_proba(MIXED), plain.predict_proba(MIXED))

    expected = model.predict(MIXED).tolist()
    assert expected[-2:] == [None, None]
    assert expected[60:70].count(None) >= 7
    Path("texts.txt").write_text("\n".join(MIXED), encoding="utf-8")
    for threshold in ("0", "0.01"):  # A threshold never makes a policy more lenient.
        records = cli("predict", "strict", "texts.txt", "--threshold", threshold).records
        assert [record["label"] for record in records] == expected
    assert not model.classify(MIXED, threshold=1).answered.any()

    metrics = json.loads(cli("evaluate", "strict", folder / "new.csv", "-o", "scored").out)
    answers = [(ours, truth) for ours, truth in zip(model.predict(NEW[0]), NEW[1], strict=True) if ours]
    right = sum(ours == truth for ours, truth in answers)
    interval = stats.binomtest(right, len(answers)).proportion_ci()
    assert metrics["policy"]["coverage"] == len(answers) / 200 > 0.6
    assert metrics["policy"]["precision"] == pytest.approx(right / len(answers))
    assert list(metrics["policy"]["precision_interval"].values()) == pytest.approx(interval)
    assert metrics["accuracy"] == np.mean(plain.predict(NEW[0]) == NEW[1]) < 0.97 < metrics["policy"]["precision"]
    assert "Under its policy" in Path("scored/report.html").read_text("utf-8")


def test_a_multi_label_model_is_calibrated_on_whole_answers(cli, folder):
    labels = map("|".join, with_second_label(HELD_OUT[1]))
    rows = write_table("rows.csv", zip(HELD_OUT[0], labels, strict=True))
    others = write_table("others.csv", enumerate(OFF_TOPIC[10:]), header=("id", "text"))
    cli("calibrate", folder / "multi", rows, "--precision=0.97", "--off-topic", others, "-o", "strict")
    assert textcnn.load("strict").policy == textcnn.load(folder / "multi-strict").policy
    records = cli("predict", "strict", "--text", "keya w1 w2 w3 w4 w5", "--text", "w1 w2 w3 w4 w5", "--explain").records
    assert [record["labels"] for record in records] == [["a", "ab"], None]


def test_what_cannot_be_promised_writes_nothing(cli, folder):
    def error(file, precision, output="strict"):
        return cli("calibrate", folder / "single", file, "--precision", precision, "-o", output, ok=False).err

    few = write_table("few.csv", zip(HELD_OUT[0][:60], HELD_OUT[1], strict=False))
    assert "60 rows are too few" in error(few, 0.99)
    assert "takes 230 answers" in error(few, 0.99)
    assert "above 0 and below 1" in error(few, 98)
    assert "No threshold gives" in error(write_table("wrong.csv", zip(HELD_OUT[0], "ab" * 250, strict=True)), 0.95)
    assert not Path("strict").exists()
    assert "exists" in error(folder / "held_out.csv", 0.9, folder / "single")


def test_copies_add_no_confidence(folder):
    def policy(rows):
        texts, labels = zip(*rows, strict=True)
        model = textcnn.calibrate(folder / "single", texts, labels, precision=0.95)
        return round(model.policy.min_probability, 4), round(model.policy.min_scope, 2)

    rows = list(zip(*HELD_OUT, strict=True))
    respelled = [(f" {text.upper()} ", label) for text, label in rows]
    assert policy(rows + respelled + rows) == policy(rows + rows[:1] * 300) == policy(rows)
    for copies in (["keya w1 w2"] * 300, [f"keya w1 w2 order {10**6 + n}" for n in range(300)]):
        with pytest.raises(textcnn.UserError, match="Copies count once, and 1 of 300 rows are too few"):
            policy([(text, "a") for text in copies])


def test_a_mistake_that_is_common_counts_as_often_as_it_comes():
    rows, confidence = np.arange(1000), np.linspace(0.5, 1, 1000)
    everywhere = np.ones(1000, bool)
    trials = Trials(confidence, confidence, everywhere, rows != 500, ~everywhere, rows)
    assert trials.answered(choose_policy(trials, 0.95))[500]
    repeated = np.append(rows, [500] * 300)
    trials = Trials(*(column[repeated] for column in vars(trials).values()))
    assert 400 < trials.answered(choose_policy(trials, 0.95)).sum() < 500


@pytest.mark.parametrize("name", ["single", "multi", "without scope"])
def test_onnx_honours_the_policy(cli, folder, monkeypatch, name):
    from textcnn.runtime.folder import write_model

    saved = read_model(folder / ("multi-strict" if name == "multi" else "single-strict"))
    if name == "without scope":
        cut = float(np.quantile(Predictor(saved).decision_function(MIXED).max(1), 0.5))
        saved = replace(saved, scope=None, policy=replace(saved.policy, min_scope=cut))
    write_model(saved, Path("strict"))
    cli("export", "strict", "m.onnx")
    monkeypatch.setattr(sys, "path", list(sys.path))
    example, model = runpy.run_path("m_example.py"), Predictor(saved)
    expected = model.predict(MIXED).tolist()
    assert example["predict"](MIXED) == expected
    assert 10 < expected.count(None) < 60
    for text in (MIXED[0], OFF_TOPIC[3], ""):
        ids = np.array([example["words"].ids(example["tokenizer"](text))], np.int64)
        [scope] = example["session"].run(["scope"], {"ids": ids, "lengths": np.array([ids.shape[1]])})
        np.testing.assert_allclose(scope, model.in_scope([text]), atol=1e-3)


def test_mlflow_honours_the_policy(cli, folder, monkeypatch):
    import mlflow.pyfunc

    monkeypatch.setattr(sys, "path", list(sys.path))
    cli("export", folder / "single-strict", "served", "--mlflow")
    labels = mlflow.pyfunc.load_model("served").predict(MIXED).label.tolist()
    assert labels == textcnn.load(folder / "single-strict").predict(MIXED).tolist()


def test_the_estimator_abstains_in_the_form_of_its_labels():
    texts, labels = messages(300, 0)
    numbers = {"a": 10, "b": 20, "c": 30}
    for form, abstention in ((numbers.get, None), (lambda label: np.eye(3, dtype=int)["abc".index(label)], [-1] * 3)):
        train, held_out, new = (np.array(list(map(form, part))) for part in (labels, HELD_OUT[1], NEW[1]))
        classifier = textcnn.TextClassifier(**TINY, overrides=SMALLER[:2]).fit(texts, train)
        answers = classifier.calibrate(HELD_OUT[0], held_out, precision=0.97).predict(NEW[0]).tolist()
        assert 10 < answers.count(abstention) < 100
        right = np.mean([ours == truth for ours, truth in zip(answers, new.tolist(), strict=True)])
        assert classifier.score(NEW[0], new) == right > 0.5
