"""Fits and predictions beside threads and forks."""

import os
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import textcnn

from helpers import ROOT, keyword_rows, shell

TEXTS, LABELS = zip(*keyword_rows({"a": 40, "b": 40}), strict=True)

FORKS = """
import os, signal, threading
import numpy as np
from runtime.test_forks import TEXTS, fit

def in_a_child(work, expected):
    if not (child := os.fork()):
        signal.alarm(120)
        os._exit(0 if np.allclose(work(), expected, atol=1e-5) else 1)
    assert os.waitpid(child, 0)[1] == 0

for model in ("recommended", "dpcnn"):
    fitted = fit(model)
    expected = fitted.predict_proba(TEXTS)
    in_a_child(lambda: fit(model).predict_proba(TEXTS), expected)

    def predict_until_stopped():
        while not stop.is_set():
            fitted.predict(TEXTS * 5)

    stop = threading.Event()
    (thread := threading.Thread(target=predict_until_stopped, daemon=True)).start()
    for _ in range(5):
        in_a_child(lambda: fitted.predict_proba(TEXTS), expected)
    stop.set()
    thread.join()
"""


def fit(model, seed=0):
    settings = {"embedding": "rand", "maps": 16, "max_epochs": 1, "random_state": seed}
    overrides = ["embedding.dim=64", "trainer.refit=false", "trainer.accelerator=cpu", "optimizer.eps=1e-3"]
    return textcnn.TextClassifier(model=model, overrides=overrides, **settings).fit(TEXTS, LABELS)


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
@pytest.mark.slow
def test_a_child_fits_after_its_parent_and_predicts_while_a_thread_of_its_parent_does():
    shell("-c", FORKS, program=[sys.executable], cwd=ROOT / "tests", env={"OMP_NUM_THREADS": "2"})


def test_fits_in_several_threads_follow_their_seeds():
    jobs = [("recommended", 1), ("dpcnn", 2), ("dpcnn", 3)]
    with ThreadPoolExecutor(3) as pool:
        together = list(pool.map(lambda job: fit(*job).predict_proba(TEXTS), jobs))
    np.testing.assert_array_equal(together, [fit(*job).predict_proba(TEXTS) for job in jobs])


POOL = """
import multiprocessing, torch

def work(_):
    from runtime.test_forks import fit
    return len(fit("dpcnn").classes_)

torch.ones(500, 500).exp().sum()
with multiprocessing.get_context("fork").Pool(1) as pool:
    print(pool.map_async(work, [0]).get(120))
"""


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
@pytest.mark.slow
def test_a_pools_worker_may_be_the_first_to_import_textcnn():
    assert shell("-c", POOL, program=[sys.executable], cwd=ROOT / "tests", env={"OMP_NUM_THREADS": "2"}).out == "[2]\n"
