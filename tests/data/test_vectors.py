import bz2
import gzip
import zipfile

import numpy as np
import pytest
import safetensors.numpy
import tokenizers
from sklearn.decomposition import PCA

from textcnn import UserError
from textcnn.config.compose import compose_settings
from textcnn.config.schema import VectorSettings
from textcnn.data.download import fetch_from_hub
from textcnn.runtime.settings import TokenizerSettings
from textcnn.runtime.text.tokenizers import build_tokenizer
from textcnn.vectors.encoder_outputs import EncoderOutputs
from textcnn.vectors.encoder_table import read_tokenizer
from textcnn.vectors.tables import load_vectors, vector_files

from encoders import write_bert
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


def load(path, words, dim=300, **options):
    return load_vectors(VectorSettings(path=str(path), **options), words, build_tokenizer(TokenizerSettings()), dim)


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
    vectors = load(path, [*words, "absent"], extra_words=0).vectors
    assert list(vectors) == words
    np.testing.assert_array_equal(list(vectors.values()), np.delete(MATRIX, 2, 0))


def test_letter_case_and_the_tables_first_entries(tmp_path):
    (path := tmp_path / "vectors.txt").write_bytes(as_text())
    table = load(path, ["THE", "new york"], extra_words=2)
    assert table.common_words == ["the", "paris"]
    np.testing.assert_array_equal([table.vectors[word] for word in ("THE", "paris", "new york")], MATRIX[:3])


def test_equals_torchtext(tmp_path):
    from torchtext.vocab import Vectors

    words = ["the", "cat", "好", ","]
    (path := tmp_path / "vectors.vec").write_bytes(as_text(words, header=True))
    theirs, ours = Vectors(str(path), cache=str(tmp_path)), load(path, words).vectors
    np.testing.assert_array_equal([ours[word] for word in words], theirs.get_vecs_by_tokens(words))


@pytest.mark.parametrize(
    "content", [b"", b"text,label\n", as_binary()[:-9], as_text() + b"cut 0.1\n", b"the 1 nan\n"], ids=range(5)
)
def test_a_broken_file_is_named(tmp_path, content):
    (path := tmp_path / "broken.vec").write_bytes(content)
    with pytest.raises(UserError, match=r"broken\.vec"):
        load(path, ["the"])


def test_an_encoders_word_is_the_mean_of_its_pieces_after_pca(tmp_path):
    pieces = ["[UNK]", "play", "##ing", "##s", "dog", "cat"]
    encoder = tokenizers.Tokenizer(tokenizers.models.WordPiece({piece: n for n, piece in enumerate(pieces)}))
    encoder.pre_tokenizer = tokenizers.pre_tokenizers.BertPreTokenizer()
    encoder.save(str(tmp_path / "tokenizer.json"))
    safetensors.numpy.save_file({"embeddings.word_embeddings.weight": MATRIX[:6]}, tmp_path / "model.safetensors")

    table = load(tmp_path, ["playing"], dim=3)
    reduced = PCA(3).fit_transform(MATRIX[:6])
    assert table.common_words == ["play", "dog", "cat"]
    np.testing.assert_allclose(table.vectors["playing"], (reduced[1] + reduced[2]) / 2, atol=1e-5)
    np.testing.assert_allclose(table.vectors["cat"], reduced[5], atol=1e-5)


def test_running_an_encoder_equals_its_published_onnx_graph(mirror):
    import onnxruntime

    files = vector_files(compose_settings(["vectors=minilm"]).vectors)
    session = onnxruntime.InferenceSession(fetch_from_hub("Xenova/all-MiniLM-L6-v2", "main", "onnx/model.onnx"))
    words = ["dog", "unwatchable", "n't", "cat", "好"]
    for word, ours in zip(words, EncoderOutputs(*files, 8).run(words), strict=True):
        ids = np.array([read_tokenizer(files[1]).encode_batch([word])[0].ids], np.int64)
        theirs = session.run(None, {"input_ids": ids, "attention_mask": 1 + 0 * ids, "token_type_ids": 0 * ids})[0]
        np.testing.assert_allclose(ours, theirs[0].mean(0), atol=1e-4)


def test_only_the_first_layers_are_run(mirror, tmp_path):
    weights, tokenizer, config = vector_files(compose_settings(["vectors=minilm"]).vectors)
    (shallow := tmp_path / "config.json").write_bytes(config.read_bytes().replace(b'layers": 6', b'layers": 2'))
    two = EncoderOutputs(weights, tokenizer, config, 8, layers=2).run(["dog"])
    np.testing.assert_array_equal(two, EncoderOutputs(weights, tokenizer, shallow, 8).run(["dog"]))
    assert not np.allclose(two, EncoderOutputs(weights, tokenizer, config, 8).run(["dog"]))


def test_a_language_gives_the_common_words(tmp_path):
    write_bert(tmp_path / "bert", 0, 6)
    for run in (False, True):
        assert load(tmp_path / "bert", [], dim=3, run=run, language="de", extra_words=3).common_words == [
            "die",
            "der",
            "und",
        ]
    with pytest.raises(UserError, match="choose from"):
        load(tmp_path / "bert", [], dim=3, language="english")


def test_a_model_knows_the_tables_other_words_at_one_scale(cli, tmp_path):
    from textcnn.runtime.folder import read_model

    (tmp_path / "v.txt").write_text("keya 40 0 -40\nkeyb -40 0 40\nunseen 40 0 -40\n", "utf-8")
    write_table("rows.csv", keyword_rows({"a": 40, "b": 40}))
    log = cli("train", "rows.csv", "embedding=static", "vectors.path=v.txt", "output=out", *QUICK).err
    assert "cover 2 of 42 training words" in log
    model = read_model(tmp_path / "out/model")
    table = dict(zip(model.words, model.weights["embedding"][1:], strict=True))
    assert np.std([table["keya"], table["keyb"]]) == pytest.approx(0.144)
    assert np.std([table[f"w{n}"] for n in range(40)]) == pytest.approx(0.144, rel=0.15)
    np.testing.assert_array_equal(table["unseen"], table["keya"])
