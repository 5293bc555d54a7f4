from pathlib import Path
from random import Random

import pytest

from textcnn import UserError
from textcnn.data.thesaurus import read_cilin, replace_synonyms
from textcnn.runtime.settings import TokenizerSettings
from textcnn.runtime.text.encoder import Encoder
from textcnn.runtime.text.tokenizers import build_tokenizer
from textcnn.runtime.text.vocabulary import Vocabulary


def tokenizer(name, **options):
    return build_tokenizer(TokenizerSettings(name, **options))


def test_the_alphabet():
    assert len(set(tokenizer("alphabet").alphabet)) == 69
    assert len(set(tokenizer("alphabet", lowercase=False).alphabet)) == 95
    with pytest.raises(UserError, match="tokenizer=char"):
        tokenizer("alphabet").check_script(["这部电影很好看"])
    tokenizer("alphabet", alphabet="data").check_script(["这部电影很好看"])


def test_quantisation_is_backwards_with_zeros_and_counts_its_cuts():
    quantiser = tokenizer("alphabet", length=5, reverse=True)
    packed = Encoder(quantiser, Vocabulary(quantiser.alphabet))(["zzAb éc", "ba"])
    assert packed.ids.tolist() == [3, 0, 0, 2, 1, 1, 2]
    assert quantiser.texts_cut == 1
    assert quantiser("zzAb éc") == list("cé ba")


@pytest.mark.parametrize(
    ("name", "options", "text", "tokens"),
    [
        ("char", {}, "好看！ＯＫ  1😀", ["好", "看", "!", "o", "k", " ", "1", "😀"]),
        ("word", {}, "我們喜歡這家銀行", ["我们", "喜欢", "这家", "银行"]),
        (
            "pinyin",
            {"tones": "none"},
            "银行 行走 銀行行長",
            ["yin", "hang", "xing", "zou", "yin", "hang", "hang", "zhang"],
        ),
        ("pinyin", {"tones": "marks"}, "你好", ["nǐ", "hǎo"]),
        ("pinyin", {}, "买了iPhone 15，好！😀", ["ma3i", "le", "iphone", "15", ",", "ha3o", "!", "😀"]),
        ("pinyin", {"letters": True}, "你好 OK", list("ni3 ha3o ok")),
    ],
)
def test_chinese(name, options, text, tokens):
    assert tokenizer(name, **options)(text) == tokens
    vocabulary = Vocabulary(sorted(set(tokens)))
    assert Encoder(tokenizer(name, **options), vocabulary)([text]).ids.tolist() == vocabulary.ids(tokens).tolist()


def test_characters_and_pinyin_can_be_given_the_same_text():
    limits = {"max_characters": 2, "reverse": True}
    assert tokenizer("char", **limits)("他说你好") == ["好", "你"]
    assert tokenizer("pinyin", letters=True, **limits)("他说你好") == list("ni3 ha3o")[::-1]


def test_cilin(tmp_path):
    lines = [
        "Ga01A01= 高兴 开心 喜欢",
        "Gb09A01= 喜欢 喜爱 爱 爱不释手",
        "Bh01A01# 苹果 香蕉",
        "Ka01A01= 非常 十分 特别 格外",
    ]
    (tmp_path / "cilin.txt").write_text("\n".join(lines), "gb18030")
    thesaurus = read_cilin(tmp_path / "cilin.txt")
    assert thesaurus["喜欢"] == ["喜爱", "高兴", "开心"]
    assert not {"苹果", "十分", "爱"} & thesaurus.keys()
    assert replace_synonyms("我不喜歡iPhone！", thesaurus, 0.5, 0.001, Random(0)) == "我不喜爱iPhone！"


def test_the_real_cilin(mirror):
    thesaurus = read_cilin(Path(mirror, "thesaurus_zh/cilin.txt"))
    assert thesaurus["好吃"][:2] == ["可口", "美味"]
    assert not {"我们", "没有", "不错", "但是", "这个"} & thesaurus.keys()
