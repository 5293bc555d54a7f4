from itertools import islice

import pytest

from textcnn.config.compose import compose_settings
from textcnn.data.language import common_words, detect_language, words_by_frequency
from textcnn.data.sources import read_dataset

ENGLISH = "my parcel has still not arrived, please refund the order"
FRENCH = "mon colis n'est toujours pas arrivé, veuillez rembourser la commande"
CHINESE = "我的包裹还没有到，请退款"
KOREAN = "소포가 아직 도착하지 않았습니다"
THAI = "พัสดุของฉันยังมาไม่ถึง"


@pytest.mark.parametrize(
    ("texts", "language"),
    [
        ([ENGLISH] * 40 + [FRENCH, KOREAN], "en"),
        ([f"@xqzzt_uk {ENGLISH} https://qzx.example/wqpz #zqwpx"], "en"),
        (["ok", "no", "5/5"], "en"),
        ([f"{CHINESE} iPhone"], "zh"),
        ([ENGLISH] * 40 + ["oh well ¯\\_(ツ)_/¯"], "en"),
        ([CHINESE] * 40 + ["ılık"], "zh"),
        (["配送状況確認依頼の件"], "ja"),
        ([FRENCH], "other"),
        ([THAI], "other"),
        ([ENGLISH, FRENCH], "other"),
        ([ENGLISH, CHINESE], "other"),
        ([ENGLISH] * 6 + [KOREAN], "other"),
    ],
)
def test_only_texts_in_english_or_chinese_alone_count_as_such(texts, language):
    assert detect_language(texts) == language


@pytest.mark.parametrize(
    ("name", "language"),
    {"mpqa": "en", "waimai": "zh", "germeval": "other", "japanese_hotels": "ja", "turkish_stores": "tr"}.items(),
)
def test_real_texts(mirror, name, language):
    rows = read_dataset(compose_settings([f"dataset={name}"]).dataset).rows
    assert detect_language([row.text for row in rows]) == language


def test_a_language_has_its_commonest_words_first_and_an_unknown_one_has_none():
    assert list(islice(words_by_frequency("de"), 3)) == ["die", "der", "und"]
    assert len(common_words("de")) == 100_000
    assert common_words("german") == common_words("lb") == set()
