from itertools import islice

from textcnn.data.common_words import common_words, words_by_frequency


def test_a_language_has_its_commonest_words_first_and_an_unknown_one_has_none():
    assert list(islice(words_by_frequency("de"), 3)) == ["die", "der", "und"]
    assert len(common_words("de")) == 100_000
    assert common_words("german") == common_words("lb") == set()
