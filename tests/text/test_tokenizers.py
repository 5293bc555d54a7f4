import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from textcnn import UserError
from textcnn.runtime.settings import TokenizerSettings
from textcnn.runtime.text.tokenizers import build_tokenizer
from textcnn.runtime.text.vocabulary import Encoder, Vocabulary, frequent_words, number_tokens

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
    assert frequent_words(words, packed, 1, 4) == ["the", "day", "of", "plan"]
    assert frequent_words(words, packed, 2, 4) == ["the"]
