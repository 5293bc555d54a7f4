"""Word vectors from encoders: small random ones of many architectures, and one real one."""

import json
import logging

import numpy as np
import pytest
import safetensors.torch
import tokenizers
import torch
import transformers
from scipy.spatial.distance import pdist
from sklearn.decomposition import PCA

from textcnn import UserError
from textcnn.config.compose import compose_settings
from textcnn.config.schema import EmbeddingSettings, Settings, VectorSettings
from textcnn.downloads.hub_repo import HubRepo
from textcnn.vectors.tables import load_tables, vector_files

from encoders import write_bert

WHOLE_WORDS = ["play", "dog", "cat", "red", "sun", "sea", "run", "old"]
SUBWORDS = ["[CLS]", "[PAD]", "[SEP]", "[UNK]", "[MASK]", *WHOLE_WORDS, "##ing", "##s"]
SIZES = {"hidden_size": 8, "num_hidden_layers": 2, "num_attention_heads": 2, "intermediate_size": 8}
SIZES |= {"vocab_size": len(SUBWORDS), "pad_token_id": 1, "initializer_range": 0.5}


@pytest.fixture
def folder(tmp_path, monkeypatch):
    """For an encoder. The cache lies beside it."""
    monkeypatch.setenv("TEXTCNN_CACHE", str(tmp_path / "cache"))
    return tmp_path / "encoder"


def write_encoder(folder, kind="bert", **save_options):
    torch.manual_seed(0)
    model = transformers.AutoModel.from_config(transformers.AutoConfig.for_model(kind, **SIZES)).eval()
    model.save_pretrained(folder, **save_options)
    transformers.BertTokenizer({subword: n for n, subword in enumerate(SUBWORDS)}).save_pretrained(folder)
    return model


def edit_config(folder, **values):
    path = folder / "config.json"
    path.write_text(json.dumps(json.loads(path.read_bytes()) | values), "utf-8")


def load(folder, dim=3, **options):
    vectors = VectorSettings(path=str(folder), **options)
    return load_tables(Settings(vectors=vectors, embedding=EmbeddingSettings("static", dim)), [])[0]


def matrix(table, words=("playing", "cat", "dogs")):
    vectors = table.lookup(words)
    return np.stack([vectors[word] for word in words])


def test_a_word_is_the_mean_of_its_subwords_input_embeddings_after_pca(folder):
    reduced = PCA(3).fit_transform(write_encoder(folder).get_input_embeddings().weight.detach())
    (folder / "config.json").unlink()
    table = load(folder)
    assert table.common_words == WHOLE_WORDS
    expected = [(reduced[5] + reduced[13]) / 2, reduced[7], (reduced[6] + reduced[14]) / 2]
    np.testing.assert_allclose(matrix(table), expected, atol=1e-5)


@pytest.mark.parametrize(
    ("kind", "layers"),
    [("bert", 1), ("bert", 9), ("distilbert", 1), ("mpnet", 1), ("xlm-roberta", 0), ("modernbert", 1), ("t5", None)],
)
def test_a_word_is_the_mean_of_a_layers_hidden_states_after_pca(folder, kind, layers):
    model = write_encoder(folder, kind)
    model = model.encoder if kind == "t5" else model

    def mean_state(*subwords):
        ids = torch.tensor([[SUBWORDS.index(subword) for subword in ("[CLS]", *subwords, "[SEP]")]])
        states = model(input_ids=ids, output_hidden_states=True).hidden_states
        state = states[2 if layers is None else min(layers, 2)]
        return getattr(model, "final_norm", torch.nn.Identity())(state)[0].mean(0).detach().numpy()

    pca = PCA(3).fit([mean_state(word) for word in WHOLE_WORDS])
    expected = pca.transform([mean_state("play", "##ing"), mean_state("cat"), mean_state("dog", "##s")])
    np.testing.assert_allclose(matrix(load(folder, run=True, layers=layers)), expected, atol=1e-4)


def test_a_real_encoder_agrees_with_its_published_onnx_graph(mirror, monkeypatch):
    import onnxruntime

    settings = compose_settings(["vectors=minilm", "vectors.extra_words=0", "embedding.dim=384"])
    [graph] = HubRepo("Xenova/all-MiniLM-L6-v2", "main").fetch(["onnx/model.onnx"])
    [tokenizer_file] = [path for path in vector_files(settings.vectors) if path.name == "tokenizer.json"]
    session, tokenizer = onnxruntime.InferenceSession(graph), tokenizers.Tokenizer.from_file(str(tokenizer_file))
    tokenizer.no_padding()

    def mean_state(word):
        ids = np.array([tokenizer.encode(word).ids], np.int64)
        inputs = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": np.zeros_like(ids)}
        return session.run(None, inputs)[0][0].mean(0)

    words = ["dog", "unwatchable", "n't", "cat", "好"]
    monkeypatch.setattr("textcnn.vectors.encoder_vectors.PCA_WORDS", 20)
    ours = matrix(load_tables(settings, words)[0], words)
    # A PCA that keeps all dimensions keeps all distances.
    np.testing.assert_allclose(pdist(ours), pdist(list(map(mean_state, words))), atol=1e-4)


@pytest.mark.parametrize("run", [False, True])
@pytest.mark.parametrize("layout", ["shards", "pytorch_model.bin", "vocab.txt"])
def test_other_layouts_give_the_same_vectors(folder, layout, run):
    model = write_encoder(folder)
    other = folder.with_name("other")
    write_encoder(other, max_shard_size=2000 if layout == "shards" else "1GB")
    if layout == "pytorch_model.bin":
        (other / "model.safetensors").unlink()
        torch.save(model.state_dict(), other / layout)
    if layout == "vocab.txt":
        (other / "tokenizer.json").unlink()
        (other / layout).write_text("\n".join(SUBWORDS), "utf-8")
    np.testing.assert_allclose(matrix(load(other, run=run)), matrix(load(folder, run=run)), atol=1e-6)


def test_a_byte_level_tokenizer_reads_a_word_as_it_would_in_a_sentence(folder):
    write_encoder(folder, "roberta")
    tokenizer = tokenizers.Tokenizer(
        tokenizers.models.WordLevel({f"Ġ{word}": n for n, word in enumerate(WHOLE_WORDS, 2)} | {"?": 0}, "?")
    )
    tokenizer.pre_tokenizer = tokenizers.pre_tokenizers.ByteLevel(add_prefix_space=False)
    tokenizer.decoder = tokenizers.decoders.ByteLevel()
    tokenizer.save(str(folder / "tokenizer.json"))
    for run in (False, True):
        assert pdist(matrix(load(folder, run=run), ["dog", "cat", "unknown"])).min() > 0.01


@pytest.mark.parametrize(
    ("config", "message"),
    [
        ({"model_type": "own"}, "never runs.*vectors.run=false"),
        ({"model_type": "yoso"}, "never runs"),
        ({"num_hidden_layers": 3}, r"do not fit.*layer\.2"),
        ({"intermediate_size": 9}, "do not fit.*intermediate"),
        ({"quantization_config": {"quant_method": "fp8"}}, "quantised"),
    ],
)
def test_an_encoder_that_cannot_be_run_is_refused_and_its_table_still_read(folder, config, message):
    write_encoder(folder)
    edit_config(folder, **config)
    with pytest.raises(UserError, match=message):
        load(folder, run=True)
    assert load(folder).common_words == WHOLE_WORDS


def test_a_model_that_reads_no_text_is_refused(folder):
    write_encoder(folder, "vit")
    with pytest.raises(UserError, match="does not read text"):
        load(folder, run=True)


def test_no_code_is_run_from_the_folder_or_the_hub(folder, monkeypatch):
    write_encoder(folder)
    expected = matrix(load(folder, run=True))
    (folder / "own.py").write_text("raise SystemExit('The code of the model was run.')", "utf-8")
    classes = {"AutoConfig": "own.Config", "AutoModel": "own.Model"}
    edit_config(folder, auto_map=classes, attn_implementation="someone/kernel")
    for name in ("modeling_utils.kernelize", "integrations.hub_kernels.get_kernel"):
        monkeypatch.setattr(f"transformers.{name}", lambda *_, **__: pytest.fail("A kernel would be downloaded."))
    np.testing.assert_array_equal(matrix(load(folder, run=True)), expected)


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        (lambda folder: (folder / "tokenizer.json").unlink(), "no tokenizer"),
        (lambda folder: (folder / "model.safetensors").unlink(), "no PyTorch weights"),
        (lambda folder: (folder / "model.safetensors").write_bytes(b"cut"), "Cannot use the encoder"),
        (lambda folder: safetensors.torch.save_file({}, folder / "model.safetensors"), "no table|do not fit"),
        (lambda folder: None, "embedding.dim"),
    ],
)
def test_a_faulty_folder_is_named(folder, fault, message):
    write_bert(folder, 0, 2)
    fault(folder)
    for run in (False, True):
        with pytest.raises(UserError, match=message):
            load(folder, run=run)


def test_a_language_gives_the_common_words(folder):
    write_bert(folder, 0, 6)
    for run in (False, True):
        assert load(folder, run=run, language="de", extra_words=3).common_words == ["die", "der", "und"]
    with pytest.raises(UserError, match="choose from"):
        load(folder, language="english")


def test_the_users_words_reach_neither_the_cache_nor_the_log(folder, caplog):
    def cached():
        return {path: path.read_bytes() for path in folder.with_name("cache").rglob("*") if path.is_file()}

    write_encoder(folder)
    caplog.set_level(logging.DEBUG)
    load(folder, run=False), load(folder, run=True)
    public = cached()
    for run in (False, True):
        settings = Settings(vectors=VectorSettings(path=str(folder), run=run), embedding=EmbeddingSettings(dim=3))
        assert "hunter" in load_tables(settings, ["hunter"])[0].lookup(["hunter"])
    assert len(public) == 2
    assert cached() == public
    assert "hunter" not in caplog.text


def test_the_model_is_loaded_only_for_a_word_that_is_not_cached(folder, monkeypatch):
    write_encoder(folder)
    cold = matrix(load(folder, run=True), WHOLE_WORDS)
    monkeypatch.setattr(transformers.AutoModel, "from_pretrained", lambda *_, **__: pytest.fail("It was loaded."))
    np.testing.assert_array_equal(matrix(load(folder, run=True), WHOLE_WORDS), cold)


def test_the_cache_follows_the_encoder_and_need_not_be_writable(folder, monkeypatch):
    write_encoder(folder)
    before = matrix(load(folder, run=True), WHOLE_WORDS)
    edit_config(folder, hidden_act="relu")
    after = matrix(load(folder, run=True), WHOLE_WORDS)
    assert not np.allclose(after, before)
    monkeypatch.setenv("TEXTCNN_CACHE", str(folder / "config.json/cache"))
    np.testing.assert_array_equal(matrix(load(folder, run=True), WHOLE_WORDS), after)


def test_loading_prints_nothing_and_draws_no_random_numbers(folder, capfd):
    write_bert(folder, 0, 6)  # It has no pooler, which transformers draws and reports.
    state = torch.get_rng_state()
    load(folder, run=True)
    assert torch.equal(torch.get_rng_state(), state)
    assert capfd.readouterr() == ("", "")
