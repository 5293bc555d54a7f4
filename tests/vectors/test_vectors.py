import bz2
import gzip
import hashlib
import json
import zipfile

import numpy as np
import pytest

from textcnn import UserError
from textcnn.config.compose import compose_settings
from textcnn.config.schema import Settings, VectorSettings
from textcnn.stages import download
from textcnn.vectors.tables import load_tables

from helpers import QUICK, keyword_rows, write_table

WORDS = ["the", "Paris", "new york", "\u3000", "no\u00a0break", "2024", "好", "The"]
MATRIX = np.random.default_rng(0).normal(size=(len(WORDS), 5)).astype(np.float32)


def as_text(words=WORDS, header=False, end="\n"):
    lines = [" ".join([word, *map(str, row)]) for word, row in zip(words, MATRIX, strict=False)]
    return "".join(line + end for line in [f"{len(words)} 5"] * header + lines).encode()


def as_binary(end=b"\n"):
    entries = [
        word.replace(" ", "_").encode() + b" " + row.tobytes() + end for word, row in zip(WORDS, MATRIX, strict=True)
    ]
    return b"%d 5\n" % len(WORDS) + b"".join(entries)


def load(path, words, **options):
    return load_tables(Settings(vectors=VectorSettings(path=str(path), **options)), words)[0]


@pytest.mark.parametrize("packing", ["", ".gz", ".bz2", ".zip"])
@pytest.mark.parametrize(
    "content",
    [as_text(), as_text(header=True, end=" \n"), as_text(end="\r\n"), as_binary(), as_binary(b"")],
    ids=range(5),
)
def test_every_format_gives_the_same_matrix(tmp_path, content, packing):
    path = tmp_path / f"vectors{packing}"
    path.write_bytes({".gz": gzip.compress, ".bz2": bz2.compress}.get(packing, bytes)(content))
    if packing == ".zip":
        with zipfile.ZipFile(path, "w") as archive:
            archive.writestr("vectors.txt", content)
    words = [word for word in WORDS if " " not in word]
    vectors = load(path, [*words, "absent"], extra_words=0).lookup([*words, "absent"])
    assert list(vectors) == words
    np.testing.assert_array_equal(list(vectors.values()), np.delete(MATRIX, 2, 0))


def test_letter_case_and_the_tables_first_entries(tmp_path):
    (path := tmp_path / "vectors.txt").write_bytes(as_text())
    table = load(path, ["THE", "new york"], extra_words=2)
    assert table.common_words == ["the", "paris"]
    np.testing.assert_array_equal(list(table.lookup(["THE", "paris", "new york"]).values()), MATRIX[:3])


def test_equals_torchtext(tmp_path):
    from torchtext.vocab import Vectors

    words = ["the", "cat", "好", ","]
    (path := tmp_path / "vectors.vec").write_bytes(as_text(words, header=True))
    theirs, ours = Vectors(str(path), cache=str(tmp_path)), load(path, words).lookup(words)
    np.testing.assert_array_equal([ours[word] for word in words], theirs.get_vecs_by_tokens(words))


@pytest.mark.parametrize(
    "content", [b"", b"text,label\n", as_binary()[:-9], as_text() + b"cut 0.1\n", b"the 1 nan\n"], ids=range(5)
)
def test_a_broken_file_is_named(tmp_path, content):
    (path := tmp_path / "broken.vec").write_bytes(content)
    with pytest.raises(UserError, match=r"broken\.vec"):
        load(path, ["the"])


def test_a_second_table_has_the_common_words_of_the_first(tmp_path):
    (tmp_path / "a.txt").write_text("one 1 1\ntwo 2 2\nthree 3 3\n", "utf-8")
    (tmp_path / "b.txt").write_text("x 0\ny 0\nthree 30\ntwo 20\n", "utf-8")
    second = VectorSettings(path=str(tmp_path / "b.txt"))
    vectors = VectorSettings(path=str(tmp_path / "a.txt"), extra_words=2, second=second)
    first, second = load_tables(Settings(vectors=vectors), ["three"])
    assert (first.common_words, first.dim, second.dim) == (["one", "two"], 2, 1)
    assert second.lookup(["one", "two", "three"]) == {"two": [20], "three": [30]}


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        (["vectors=english", "vectors.second.language=de"], "Set vectors.language"),
        (["vectors@vectors.second=english"], "one table"),
        (["vectors=hub"], "needs vectors.repo"),
    ],
)
def test_settings_that_cannot_take_effect_are_refused(overrides, message):
    with pytest.raises(UserError, match=message):
        compose_settings(overrides)


def test_the_download_stage_sees_an_edit_to_a_second_file_before_the_script_is_known(tmp_path):
    path = tmp_path / "second.txt"
    second = "vectors@vectors.second=file", f"vectors.second.path='{path}'"
    settings = compose_settings(["vectors=by_script", *second])
    for content in (b"the 1 2\n", b"the 1 3\n"):
        path.write_bytes(content)
        download.run(settings, tmp_path)
        checksums = json.loads((tmp_path / "download/vectors.json").read_bytes())
        assert list(checksums.values()) == [hashlib.sha256(content).hexdigest()]


def test_a_model_knows_the_tables_other_words_at_one_scale(cli, tmp_path):
    from textcnn.runtime.folder import read_model

    (tmp_path / "v.txt").write_text("keya 40 0 -40\nkeyb -40 0 40\nunseen 40 0 -40\n", "utf-8")
    write_table("rows.csv", keyword_rows({"a": 40, "b": 40}))
    log = cli("train", "rows.csv", "embedding=static", "vectors.path=v.txt", "output=out", *QUICK).err
    assert "cover 2 of 42 training words" in log
    model = read_model(tmp_path / "out/model")
    table = dict(zip(model.words, model.table.vectors[1:], strict=True))
    assert np.std([table["keya"], table["keyb"]]) == pytest.approx(0.144)
    assert np.std([table[f"w{n}"] for n in range(40)]) == pytest.approx(0.144, rel=0.15)
    np.testing.assert_array_equal(table["unseen"], table["keya"])
