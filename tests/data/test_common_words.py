from textcnn.vectors.common_words import common_words


def test_a_language_has_its_commonest_words_first_and_an_unknown_one_has_none():
    words = common_words("de")
    assert (words[:3], len(words)) == (["die", "der", "und"], 100_000)
    assert common_words("german") == common_words("lb") == []
