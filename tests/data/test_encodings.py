"""A file is read rightly, or the error names the override. The sentences here are model-written."""

import tracemalloc
from itertools import cycle, islice
from pathlib import Path

import pytest

from textcnn import UserError
from textcnn.config.schema import DatasetSettings
from textcnn.data.files.formats import open_table
from textcnn.data.files.table import ReadOptions
from textcnn.data.sources import read_dataset

from helpers import write_table

PLAIN = [f"The parcel has not arrived, and this is day {n} of waiting for it" for n in range(400)]  # past 16 kB
GERMAN = ["Das Paket ist beschädigt angekommen", "Ich möchte die Gebühr zurück, das ist äußerst ärgerlich"]
RUSSIAN = ["Посылка до сих пор не пришла", "С моей карты дважды списали деньги"]
CHINESE = ["包裹到现在还没有送到", "我的银行卡被扣了两次钱"]
JAPANESE = ["荷物がまだ届いていません", "料金が二回請求されました"]
THAI = ["พัสดุยังมาไม่ถึงเลย", "ฉันถูกเรียกเก็บเงินสองครั้ง"]
CODE_PAGES = {
    "cp1250": ["Paczka wciąż nie dotarła", "Zostałem obciążony dwa razy"],
    "cp1251": RUSSIAN,
    "koi8-r": RUSSIAN,
    "cp866": RUSSIAN,
    "iso8859-5": RUSSIAN,
    "mac-cyrillic": RUSSIAN,
    "mac-roman": GERMAN,
    "cp850": GERMAN,
    "cp1252": GERMAN,
    "cp1253": ["Το δέμα δεν έχει φτάσει ακόμα", "Χρεώθηκα δύο φορές για την παραγγελία"],
    "cp1254": ["Kargom hâlâ gelmedi, çok kızgınım", "Kartımdan iki kez ödeme alındı"],
    "cp1255": ["החבילה עדיין לא הגיעה", "חייבו אותי פעמיים על ההזמנה"],
    "cp1256": ["لم يصل الطرد حتى الآن", "تم خصم المبلغ مرتين من بطاقتي"],
    "cp1257": ["Siuntinys vis dar neatkeliavo, aš labai nusivylęs", "Iš mano sąskaitos pinigai nuskaičiuoti dukart"],
    "cp1258": ["Tôi chưa nhâ\u0323n đươ\u0323c hàng", "Tôi bi\u0323 trư\u0300 tiê\u0300n hai lâ\u0300n"],
    "cp874": THAI,
    "gb18030": CHINESE,
    "big5": ["包裹到現在還沒有送到", "我的信用卡被扣了兩次錢"],
    "shift_jis": JAPANESE,
    "euc_jp": JAPANESE,
    "euc_kr": ["택배가 아직 도착하지 않았습니다", "요금이 두 번 청구되었습니다"],
}


def write(folder, texts, encoding):
    return write_table(folder / "rows.csv", list(zip(texts, cycle("ab"))), encoding=encoding)


def read(path, **options):
    return [row.text for row in read_dataset(DatasetSettings("file", str(path), **options)).rows]


@pytest.mark.parametrize("encoding", CODE_PAGES)
def test_code_pages(tmp_path, encoding):
    own = CODE_PAGES[encoding]
    for texts in (own, own * 400, PLAIN + own * 3):
        assert read(write(tmp_path, texts, encoding)) == texts


@pytest.mark.parametrize("text", ["It cost £5", "It cost €5", "At the café", "It\u2019s late", "It is “fine”"])
def test_one_western_sign_in_english(tmp_path, text):
    for texts in ([PLAIN[0], text], [*PLAIN, text]):
        assert read(write(tmp_path, texts, "cp1252")) == texts


def test_short_english_rows_from_windows(tmp_path):
    texts = ["It costs £5 a month", "My parcel hasn\u2019t come"] * 5
    assert read(write(tmp_path, texts, "cp1252")) == texts


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"])
def test_unicode(tmp_path, encoding):
    for texts in (PLAIN[:2], CHINESE * 3, [text * 9 for text in THAI], PLAIN + RUSSIAN):
        assert read(write(tmp_path, texts, encoding)) == texts


@pytest.mark.parametrize(
    "texts",
    [
        PLAIN,
        [*PLAIN, "It\u2019s late"],
        GERMAN,
        GERMAN * 400,
        CHINESE,
        [f"包裹{chr(0x4E00 + n)}号" for n in range(2000)],
    ],
    ids=["ascii", "english", "german", "long german", "chinese", "long chinese"],
)
@pytest.mark.parametrize("damage", [b"\xff", b"\xe2\x80"])
def test_damaged_utf8_stops(tmp_path, texts, damage):
    for rows in (["cut X here", *texts], [*texts, "cut X here"]):
        path = write(tmp_path, rows, "utf-8")
        path.write_bytes(path.read_bytes().replace(b"X", damage))
        with pytest.raises(UserError, match=r"dataset\.encoding=utf-8"):
            read(path)


def test_a_null_character_in_a_text(tmp_path):
    texts = [*PLAIN, PLAIN[0] + "\0!"]
    assert read(write(tmp_path, texts, "utf-8")) == texts


def test_the_short_files_of_a_folder_are_judged_together(tmp_path):
    texts = [*CHINESE, "好", "太慢", "一般", "不错"]
    for n, text in enumerate(texts):
        (tmp_path / str(n // 3)).mkdir(exist_ok=True)
        (tmp_path / str(n // 3) / f"{n}.txt").write_text(text, "gb18030")
    assert read(tmp_path) == texts


def test_detection_does_not_hold_the_file(tmp_path):
    read(write(tmp_path, RUSSIAN, "utf-8"))  # chardet loads its models once.
    path = tmp_path / "lines.txt"
    path.write_bytes((b"word " * 40 + b"\n") * 50_000)
    tracemalloc.start()
    with open_table(path, ReadOptions(plain_lines=True)):
        _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < path.stat().st_size / 2


@pytest.mark.parametrize(
    ("name", "encoding"),
    [
        ("languages/de_germeval2018.training.txt", "cp1252"),
        ("languages/ja_jrte_pn.tsv", "shift_jis"),
        ("languages/ja_jrte_pn.tsv", "euc_jp"),
        ("languages/ko_hate_train.tsv", "cp949"),
        ("languages/tr_magaza_yorumlari.csv", "cp1254"),
        ("waimai/waimai_10k.csv", "gb18030"),
    ],
)
def test_real_rows(mirror, tmp_path, name, encoding):
    source = Path(mirror, name).read_text("utf-16" if "tr_" in name else "utf-8")
    lines = source.encode(encoding, "ignore").splitlines(keepends=True)
    for count in (5, 50, None):
        data = b"".join(islice(lines, count))
        (tmp_path / "a.txt").write_bytes(data)
        with open_table(tmp_path / "a.txt", ReadOptions(quoting=False)) as table:
            assert data.decode(table.format.split()[-1]) == data.decode(encoding)
