"""A one-sided permutation test of a class's F1, from two models' answers on the same rows.

If the models are equally good, a row's two answers might as well be swapped. A p-value is the chance that such
swaps leave the new model at least as far behind as it is.
"""

from typing import NamedTuple

import numpy as np

TIE = 1e-12


class ClassCounts(NamedTuple):
    """One class's rows, by which of the models gave them its label."""

    support: int
    shared_hits: int
    shared_false_positives: int
    lost: int  # of the class, and only the old model said so
    gained: int
    new_false_positives: int
    fixed_false_positives: int

    @property
    def disagreements(self) -> int:
        return self.lost + self.gained + self.new_false_positives + self.fixed_false_positives


def f1_p_value(changes: ClassCounts, chance: float) -> float:
    """Exact. A swap only decides how many of the disputed hits and false positives go to each model.

    `chance` is that of a disputed row going the new model's way. Below a half, it allows for some loss.
    """
    hits, false_positives = changes.lost + changes.gained, changes.new_false_positives + changes.fixed_false_positives

    def f1(own_hits: np.ndarray, own_false_positives: np.ndarray) -> np.ndarray:
        all_hits = changes.shared_hits + own_hits
        predicted = all_hits + changes.shared_false_positives + own_false_positives
        return 2 * all_hits / np.maximum(changes.support + predicted, 1)

    def difference(new_hits: np.ndarray, new_false_positives: np.ndarray) -> np.ndarray:
        return f1(new_hits, new_false_positives) - f1(hits - new_hits, false_positives - new_false_positives)

    observed = difference(np.array(changes.gained), np.array(changes.new_false_positives))
    new_hits, hit_chances = _coin_tosses(hits, chance)
    new_false_positives, false_chances = _coin_tosses(false_positives, 1 - chance)
    is_as_bad = difference(new_hits[:, None], new_false_positives) <= observed + TIE
    return min(float(hit_chances @ is_as_bad @ false_chances), 1.0)


def corrected_level(level: float, lowest_p_values: np.ndarray) -> float:
    """Bonferroni's level for each of many tests, not counting those with too few rows to reach it (Tarone, 1990)."""
    tests = 1
    while np.count_nonzero(lowest_p_values <= level / tests) > tests:
        tests += 1
    return level / tests


def _coin_tosses(tosses: int, chance: float) -> tuple[np.ndarray, np.ndarray]:
    """The numbers of heads, and their chances. Those that cannot matter are left out, which bounds the memory."""
    from scipy import stats  # It is slow to import, and only the gate needs it.

    heads = np.arange(tosses + 1)
    chances = stats.binom.pmf(heads, tosses, chance)
    return heads[chances > 1e-18], chances[chances > 1e-18]
