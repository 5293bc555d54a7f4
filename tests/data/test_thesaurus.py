from collections import Counter
from pathlib import Path
from random import Random

import pytest

from textcnn.data.thesaurus import read_mythes, replace_synonyms

MYTHES = """UTF-8
good|2
(adj)|fine|nice (similar term)|bad (antonym)|quality (generic term)|best (related term)|not bad|Good Friday
(adj)|bad|sound
not|1
(adv)|non
who|1
(noun)|world health organization
"""


def test_only_true_synonyms_of_content_words(tmp_path):
    (tmp_path / "th.dat").write_text(MYTHES, "utf-8")
    assert read_mythes(tmp_path / "th.dat") == {"good": ["fine", "nice", "sound"]}


def test_count_and_rank_are_geometric():
    thesaurus, rng = {"word": [f"rank{rank}" for rank in range(12)]}, Random(0)
    texts = [replace_synonyms("word " * 12, thesaurus, 0.5, 0.25, rng).split() for _ in range(4000)]
    counts = Counter(12 - text.count("word") for text in texts)
    ranks = Counter(word for text in texts for word in text if word != "word")
    assert [counts[r] / 4000 for r in range(4)] == pytest.approx([0, 1 / 2, 1 / 4, 1 / 8], abs=0.02)
    assert [ranks[f"rank{s}"] / ranks.total() for s in range(3)] == pytest.approx([3 / 4, 3 / 16, 3 / 64], abs=0.02)


@pytest.mark.parametrize(
    ("text", "altered"),
    [("?!", "?!"), ("2024", "2024"), ("", ""), ("Great!", "Fine!"), ("great's great2", "great's great2")],
)
def test_the_rest_of_a_text_stays(text, altered):
    assert replace_synonyms(text, {"great": ["fine"]}, 0.5, 0.5, Random(0)) == altered


def test_the_real_thesaurus(mirror):
    thesaurus = read_mythes(Path(mirror, "thesaurus_en/th_en_US_v2.dat"))
    assert not {"it", "a", "who", "not", "never", "was", "can"} & thesaurus.keys()
    assert not {"bad", "evil", "not bad"} & set(thesaurus["good"])
    assert "film" in thesaurus["movie"]
