import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from textcnn import UserError
from textcnn.config.schema import EmbeddingSettings, Settings
from textcnn.data.language import detect_language
from textcnn.runtime.settings import TokenizerSettings
from textcnn.runtime.text.encoder import Encoder
from textcnn.runtime.text.tokenizers import build_tokenizer
from textcnn.runtime.text.vocabulary import Vocabulary, number_tokens
from textcnn.training.vocabulary import choose_words

NAMES = ["word", "kim", "basic_english"]
PROSE = st.lists(st.sampled_from([*"aB'\".,()!?;: \t\n<>/é好5", "<br />", "n't", "'s"])).map("".join)


def tokenizer(name, **options):
    return build_tokenizer(TokenizerSettings(name, **options))


@pytest.mark.parametrize(
    ("text", "tokens"),
    [
        ("It doesn’t work, I'm sorry!", "it does n't work , i 'm sorry !"),
        ("Only $3.50 (or 1,200 yen) at 10:30", "only $ 3.50 ( or 1,200 yen ) at 10:30"),
        ("Crème brûlée, Привет, नमस्ते", "crème brûlée , привет , नमस्ते"),
        ("我们喜欢ＡＢＣ１２３👍🏽。", "我们 喜欢 abc123 👍🏽 。"),
        (
            "mail jo.e+x@mail.example.org, order #A12345678 or 555-123-4567",
            "mail <email> , order # a <number> or <number>",
        ),
        ("card 4111 1111  1111\xa01111, tel +44 (20) 7946 - 0958", "card <number> , tel + <number>"),
        ("rooms 10, 20, 30 and 12 345", "rooms 10 , 20 , 30 and 12 345"),
        ("\ufeffzero\u200bwidth", "zerowidth"),
        ("", ""),
    ],
)
def test_word(text, tokens):
    assert tokenizer("word")(text) == tokens.split()


def test_kim():
    text = "He's (so-so); they'd've said: \"Don't!\""
    assert tokenizer("kim")(text) == ["he", "'s", "(", "so", "so", ")", "they", "'d", "'ve", "said", "do", "n't", "!"]
    assert tokenizer("kim", lowercase=False)("Who is NASA?") == ["Who", "is", "NASA", "?"]


@given(st.one_of(PROSE, st.text()))
def test_basic_english_equals_torchtext(text):
    from torchtext.data.utils import get_tokenizer

    assert tokenizer("basic_english")(text) == get_tokenizer("basic_english")(text)


@pytest.mark.parametrize("name", ["kim", "basic_english"])
def test_english_tokenizers_refuse_chinese(name):
    tokenizer(name).check_script(["a naïve café"])
    with pytest.raises(UserError, match="tokenizer=word"):
        tokenizer(name).check_script(["这部电影很好看", "ok"])


@pytest.mark.parametrize("name", NAMES)
@given(texts=st.lists(st.one_of(PROSE, st.text()), min_size=1, max_size=5))
def test_prediction_sees_the_tokens_that_training_saw(name, texts):
    words, packed = number_tokens(map(tokenizer(name), texts))
    encoded = Encoder(tokenizer(name), Vocabulary(words))(texts)
    np.testing.assert_array_equal(encoded.ids, packed.ids + 1)
    np.testing.assert_array_equal(encoded.offsets, packed.offsets)


def test_a_vocabulary_does_not_spell_out_the_texts():
    words, packed = number_tokens([["the", "secret", "plan", "of", "the", "day"]])
    for embedding, expected in ({"max_words": 4}, ["the", "day", "of", "plan"]), ({"min_count": 2}, ["the"]):
        assert choose_words(words, packed, np.zeros(1), Settings(embedding=EmbeddingSettings(**embedding))) == expected


@pytest.mark.parametrize(
    ("texts", "same", "different"),
    [
        (["İyi bir film", "çok sıkıcı değil"], [("İyi", "iyi"), ("IŞIK", "ışık"), ("I\u0307YI\u0307", "iyi")], []),
        (["It is fine"], [("İyi", "iyi"), ("IT", "it")], []),
        (["この機はいい", "机の上です", "an English row"], [("ＡＢ", "ab")], [("機", "机"), ("後", "后")]),
        (["這台機器很好用" * 3 + "の"], [("機", "机")], []),
    ],
)
@pytest.mark.parametrize("name", ["word", "char"])
def test_the_language_of_the_training_texts_decides_what_is_the_same(name, texts, same, different):
    tokenize = tokenizer(name, language=detect_language(texts))
    assert all(tokenize(first) == tokenize(second) for first, second in same)
    assert all(tokenize(first) != tokenize(second) for first, second in different)
