"""The config as typed, checked values. Each key has its line of documentation, and says what it affects."""

# ruff: noqa: RUF009  `key` gives a field.

from dataclasses import asdict, dataclass, field, replace
from typing import Any, Literal

from textcnn.runtime.errors import require
from textcnn.runtime.plugins import Plugin, named_code
from textcnn.runtime.registry import family_of
from textcnn.runtime.settings import NetworkSettings, TextCNNSettings, TokenizerSettings, key

Part = Literal["train", "validation", "test"]


@dataclass(frozen=True, kw_only=True)
class Layout:
    """How a published file holds its rows."""

    format: Literal["lines", "csv", "tsv", "trees"] = key(
        "lines", "How a published file holds its rows: lines, csv, tsv or trees."
    )
    pattern: str = key("", "Under format=lines, a regular expression with the groups `text` and `label`.")
    columns: tuple[Literal["text", "label"] | None, ...] = key((), "What each column of a csv or tsv file holds.")
    classes: dict[str, str | None] = key({}, "A class name for each label in the files. Null drops a label's rows.")


@dataclass(frozen=True)
class PinnedFile:
    path: str  # within a mirror or the cache
    url: str
    checksum: str  # sha256:DIGEST, or git:DIGEST for a git blob's id
    part: Part = "train"
    label: str | None = None  # of every row, where a file is a class
    header: bool = False
    layout: Layout | None = None  # where it is not the dataset's


@dataclass(frozen=True)
class DatasetSettings(Layout):
    name: str = key("sample", "The dataset's name in runs and reports.")
    path: str | None = key(
        None, "Your file. Under dataset=hub, a name such as fancyzhx/dbpedia_14, or a folder.", holds="path"
    )
    validation_path: str | None = key(None, "Validation rows. Null: held out of `path`.", "holdout", holds="path")
    test_path: str | None = key(None, "Test rows. Null: held out of `path`.", "holdout", holds="path")
    unlabelled: str | None = key(
        None, "Texts for the teacher to label. It may be the training file.", "teacher", holds="path"
    )
    max_unlabelled: int = key(20_000, "Of more unlabelled texts than this, a sample is used.", "teacher", ge=1)
    text: str | tuple[str, ...] | None = key(
        None,
        "The text column's name or number from 1, or a list of columns to join. Null: inferred.",
        "texts",
        holds="columns",
    )
    label: str | tuple[str, ...] | None = key(
        None, "The label column, or a list of columns of 0 and 1, one for each label. Null: inferred.", holds="columns"
    )
    label_separator: str | None = key(
        None, "What separates a row's labels. Null: inferred. `none` keeps labels whole.", holds="text"
    )
    merge_labels: bool = key(True, "Labels that differ only in case, width, spacing or a final .0 are one class.")
    group: str | None = key(
        None, "Rows with the same value in this column stay on one side of every split.", holds="name"
    )
    time: str | None = key(None, "Test on the latest rows by this column.", "holdout", holds="name")
    weight: str | None = key(
        None, "A column of numbers: how much each row counts in training.", "weights", holds="name"
    )
    encoding: str | None = key(None, "The file's character encoding. Null: inferred.")
    separator: str | None = key(None, "What separates the cells of a row. Null: inferred.", holds="text")
    quoting: bool | None = key(None, "Whether quote marks enclose cells. If false, they are text. Null: inferred.")
    header: bool | None = key(None, "Whether the first row names the columns. Null: inferred.")
    sheet: str | None = key(None, "The sheet of a workbook. Null: inferred.", holds="name")
    subset: str | None = key(None, "The subset (configuration) of a Hugging Face dataset.")
    revision: str | None = key(None, "A branch, tag or commit of a Hugging Face dataset.")
    files: tuple[PinnedFile, ...] = key((), "The files of a published dataset, each with a path, a URL and a checksum.")
    phrases: bool = key(False, "Train on every phrase of a treebank. Cross-validation uses sentences alone.")
    cased: bool = key(False, "Kim's cleaner keeps the case of this dataset.")
    lowercase: bool = key(False, "Lowercase the texts as they are read, where only some of the files are cased.")
    chinese: bool = key(False, "The published dataset is in Chinese, which decides the default vectors.")
    other_language: bool = key(False, "The published dataset is in neither English nor Chinese.")

    def __post_init__(self) -> None:
        require(self.name != "file" or self.path, "dataset=file needs dataset.path=YOUR_FILE")
        require(self.label_separator != "", "dataset.label_separator is empty. `none` keeps labels whole.")
        require(self.name != "hub" or self.path, "dataset=hub needs dataset.path=NAME_OR_FOLDER")

    @property
    def text_columns(self) -> tuple[str, ...]:
        return (self.text,) if isinstance(self.text, str) else tuple(self.text or ())

    @property
    def label_columns(self) -> tuple[str, ...]:
        return (self.label,) if isinstance(self.label, str) else tuple(self.label or ())


@dataclass(frozen=True)
class EmbeddingSettings:
    name: Literal["rand", "static", "non_static", "multichannel", "one_hot"] = key(
        "rand", "auto: non_static if you choose `vectors`, one_hot for Zhang's networks, and otherwise rand."
    )
    dim: int = key(
        300,
        "The size of random vectors, and of each encoder's. A vector file keeps its own. "
        "Null: 300, or 50 for a char-CNN. auto: the same, but 128 for each table of a pair.",
        ge=1,
    )
    min_count: int = key(1, "How often a token must occur in the training rows to enter the vocabulary.", ge=1)
    min_texts: int = key(1, "How many different texts it must occur in, unless it is a common word.", ge=1)
    max_words: int = key(100_000, "Only this many of the most frequent training tokens are kept.", ge=1)
    vocabulary: Literal["train", "all"] = key(
        "train", "`all` adds the words of the validation and test rows, as Kim's code does. No label of theirs is read."
    )
    lr_scale: float = key(
        1.0,
        "The vectors' learning rate, as a multiple of optimizer.lr. auto: vectors.std, or 1 for random vectors.",
        gt=0,
    )
    quantised: bool = key(False, "Compress the saved model.")


@dataclass(frozen=True)
class VectorSettings:
    name: str = key("file", "auto: roberta, or bert_chinese for a dataset with `chinese: true`.")
    path: str | None = key(None, "A word2vec, GloVe or fastText file, or an encoder's folder.", holds="path")
    repo: str | None = key(None, "A repository on the Hugging Face hub, such as distilbert/distilbert-base-uncased.")
    revision: str = key("main", "A branch, tag or commit of `repo`.")
    file: str | None = key(None, "A vector file in `repo`. Null for an encoder.")
    std: float = key(
        0.144, "Every table is rescaled to this standard deviation. 0.144 is that of Kim's U(-0.25, 0.25).", gt=0
    )
    weight: float = key(1.0, "The table's scale against the other table of a pair.", gt=0)
    extra_words: int = key(
        30_000, "How many of the table's first entries join the training words in the vocabulary.", ge=0
    )
    language: str | None = key(None, "A code such as en: an encoder's extra words are then that language's commonest.")
    chinese_only: bool = key(False, "Take only Chinese entries as extra words.")
    run: bool = key(False, "Run the encoder on each word. Otherwise only its input embeddings are read.")
    layers: int | None = key(None, "How many of the encoder's layers are run. Null: all.", ge=0)
    second: "VectorSettings | None" = key(
        None, "A table to concatenate to the first, with the same keys. Choose it as vectors@vectors.second=OPTION."
    )
    for_chinese: "VectorSettings | None" = key(None, "The vectors to use instead if the texts are Chinese.")
    for_others: "VectorSettings | None" = key(None, "The same, if they are neither English nor Chinese.")

    def __post_init__(self) -> None:
        needed = "vectors.repo=OWNER/NAME" if self.name == "hub" else "vectors.path=YOUR_FILE"
        require(self.path or self.repo, f"vectors={self.name} needs {needed}")
        if self.second:
            require(not self.second.second, f"vectors.second must be one table, and {self.second.name} is a pair.")
            for name in ("std", "extra_words", "language", "chinese_only"):
                is_unset = getattr(self.second, name) in (getattr(VectorSettings, name), getattr(self, name))
                require(is_unset, f"vectors.second.{name} has no effect. Set vectors.{name}, which holds for both.")

    @property
    def alternatives(self) -> list["VectorSettings"]:
        return [vectors for vectors in (self.for_chinese, self.for_others) if vectors]

    @property
    def tables(self) -> list["VectorSettings"]:
        return [self, self.second] if self.second else [self]


@dataclass(frozen=True)
class TeacherSettings:
    name: Literal["frozen", "fine_tuned"] = key(
        "frozen", "frozen: logistic regression on a sentence encoder. fine_tuned: the encoder is trained too."
    )
    repo: str | None = key(
        None, "An encoder on the hub. Null: e5-small-v2 for English, and otherwise a multilingual MiniLM."
    )
    revision: str = key("main", "A branch, tag or commit of `repo`.")
    path: str | None = key(None, "An encoder's folder, in place of `repo`.", holds="path")
    prefix: str = key("", 'What your encoder expects before each text, such as "query: ".', holds="text")
    max_tokens: int = key(128, "How much of a text the teacher reads.", ge=8)
    cache: str | None = key(None, "A folder that keeps the texts' vectors for later runs.", "logs", holds="text")
    epochs: int = key(2, "Epochs of fine-tuning. Few rows get more, to make at least 100 steps.", ge=1)
    lr: float = key(1e-4, "The learning rate of fine-tuning.", gt=0)
    batch_size: int = key(32, "The batch size of fine-tuning.", ge=1)

    def __post_init__(self) -> None:
        require(self.repo or self.revision == "main", "teacher.revision needs teacher.repo=OWNER/NAME")

    def for_language(self, language: str) -> "TeacherSettings":
        """With the default encoder, unless one is named."""
        if self.path or self.repo:
            return self
        if language == "en":
            repo, revision = "intfloat/e5-small-v2", "ffb93f3bd4047442299a41ebb6fa998a38507c52"
            return replace(self, repo=repo, revision=revision, prefix=self.prefix or "query: ")
        repo = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
        return replace(self, repo=repo, revision="e8f8c211226b894fcb81acc59f3b34ba3efd5f42")


@dataclass(frozen=True)
class AugmentSettings:
    name: str = key("none", "none, or thesaurus for synonym replacement.")
    copies: int = key(1, "How many altered copies of each training row are added.", ge=1)
    every_epoch: bool = key(False, "Store no copies, and alter a row anew whenever a batch draws it.")
    p: float = key(0.5, "The probability of replacing r words is proportional to p^r.", gt=0, lt=1)
    q: float = key(0.5, "The probability of taking the synonym of rank s is proportional to q^s.", gt=0, lt=1)
    thesauri: tuple[PinnedFile, ...] = key((), "The thesaurus files, each with a path, a URL and a checksum.")
    plugin: Plugin | None = None

    def __post_init__(self) -> None:
        require(self.plugin or self.name in ("none", "thesaurus"), "augment.name must be none or thesaurus")


@dataclass(frozen=True)
class ProtocolSettings:
    name: Literal["holdout", "cv"] = key(
        "holdout", "holdout or cv. paper: holdout if the dataset has test rows of its own, and otherwise cv."
    )
    test: float = key(
        0.2, "The fraction of rows held out for testing, unless the dataset has its own.", "holdout", gt=0, lt=1
    )
    validation: float = key(
        0.1,
        "The fraction of training rows held out for validation, unless the dataset has its own.",
        "validation",
        ge=0,
        lt=1,
    )
    folds: int = key(10, "The number of folds of cross-validation.", "folds", ge=2)
    repeats: int = key(1, "Replications on the same splits, each with a new seed.", "fits", ge=1)
    train_rows: int | None = key(None, "Train on only this many rows, for a learning curve.", ge=2)
    group_copies: bool = key(True, "Keep the duplicates of a text on one side of every split.")
    final_fit: bool = key(True, "After cross-validation, one more fit on all rows gives the saved model.", "fits")
    seed: int = key(0, "The seed of the splits.", "seed", ge=0)


@dataclass(frozen=True)
class OptimizerSettings:
    name: str = key("adam", "adam, adadelta or sgd.")
    lr: float = key(1e-3, "The learning rate. Null: 0.001, or 0.0005 for Zhang's networks.", gt=0)
    eps: float = key(1e-8, "The term that Adam and Adadelta add for numerical stability.", gt=0)
    rho: float = key(0.95, "The decay of Adadelta's running averages.", ge=0, lt=1)
    momentum: float = key(0.9, "The momentum of SGD.", ge=0, lt=1)
    l2: float = key(0.0, "Adds this times the squares of a char-CNN's embedding and filters to the loss.", ge=0)
    halve_every: int | None = key(
        None, "Epochs between halvings of the learning rate, of which there are at most ten.", ge=1
    )
    decay: bool = key(
        False, "Lower the learning rate linearly, to 0 at the last step. auto: unless you choose a scheduler."
    )
    plugin: Plugin | None = None

    def __post_init__(self) -> None:
        require(self.plugin or self.name in ("adadelta", "adam", "sgd"), "optimizer.name must be adadelta, adam or sgd")


@dataclass(frozen=True)
class SchedulerSettings:
    name: str = key("none", "none. A scheduler of torch's, or your own, is a file with a `_target_`.")
    interval: Literal["epoch", "step"] | None = key(None, "Whether the scheduler steps after each epoch or each step.")
    plugin: Plugin | None = None

    def __post_init__(self) -> None:
        require(self.plugin or self.name == "none", "A scheduler needs a _target_.")


@dataclass(frozen=True)
class TrainerSettings:
    max_epochs: int | None = key(
        25, "The most epochs to train for. Null: chosen from the numbers of rows and classes.", ge=1
    )
    patience: int | None = key(
        5,
        "Early stopping: epochs without a better validation score. Null runs them all. "
        "auto: 5, or 3 for Zhang's networks.",
        ge=1,
    )
    keep_last: bool = key(
        False, "Keep the last epoch and not the best, unless there is a patience. A refit then goes on from it."
    )
    batch_size: int = key(50, "Rows in a batch, over all devices.", "model", ge=1)
    epoch_steps: int | None = key(None, "Makes an epoch this many batches, whatever the number of rows.", "model", ge=1)
    balanced_batches: bool = key(False, "Draw the classes equally often.", "model")
    class_weights: Literal["none", "balanced"] | dict[str, float] = key(
        "none",
        "none, balanced (rare classes count as much as common ones), or a mapping such as {spam:3}.",
        "model",
        holds="mapping",
    )
    word_dropout: float = key(
        0.0, "The fraction of training tokens replaced by the unknown token.", "model", ge=0, lt=1
    )
    filler: float = key(
        0.0,
        "The fraction of training texts that get unrelated words appended. auto: 0.2, or 0 under dataset.phrases.",
        "model",
        ge=0,
        lt=1,
    )
    adversarial: float = key(
        0.0, "Adversarial training: how far each tuned vector moves along its gradient.", "model", ge=0
    )
    refit: bool = key(False, "Fit again with the validation rows among the training rows.", "refit")
    init: Literal["default", "gaussian"] = key(
        "default", "How a char-CNN's weights start: default, or gaussian.", "model"
    )
    accelerator: Literal["auto", "cpu", "cuda", "mps"] = key(
        "auto", "auto: cuda where it works. Otherwise cpu, or mps for a network that has no CPU kernels."
    )
    devices: int = key(1, "Processes on each machine. Every batch is divided among them.", ge=1)
    precision: Literal["auto", "32-true", "bf16-mixed", "16-mixed"] = key(
        "auto", "32-true, bf16-mixed or 16-mixed. auto: mixed on CUDA, and otherwise 32-true."
    )
    kernels: bool = key(True, "Use the compiled CPU kernels wherever they apply.", "model")
    checkpoint_seconds: float = key(
        60, "Seconds between checkpoints. A fit that ends sooner writes none.", "command", ge=0
    )
    gradient_clip_val: float | None = key(None, "Clip the gradient to this norm.")
    accumulate_grad_batches: int = key(1, "Batches in each step of the optimizer.", ge=1)
    fast_dev_run: bool | int = key(False, "Run only one batch, or this many, as a quick check.")
    arguments: dict[str, Any] = field(default_factory=dict)  # any others of Lightning's Trainer

    def __post_init__(self) -> None:
        for name in ("max_epochs", "patience", "epoch_steps"):
            require(
                getattr(self, name) is None or getattr(self, name) >= 1, f"trainer.{name} must be at least 1, or null"
            )
        if isinstance(self.class_weights, dict):
            require(min(self.class_weights.values(), default=0) >= 0, "trainer.class_weights must be at least 0")

    def epochs(self, rows: int, classes: int) -> int:
        """Unless told: few rows need more passes to make enough steps, and so do many classes."""
        by_size = round(5.6 * (10_000 / rows) ** 0.4 * (classes / 2) ** 0.12)
        return self.max_epochs or min(max(by_size, 2), 40)


@dataclass(frozen=True)
class TrackingSettings:
    name: Literal["mlflow", "none"] = key(
        "mlflow", "mlflow: mlflow.db in the working folder, or the server at MLFLOW_TRACKING_URI. Or none."
    )
    experiment: str = key("textcnn", "The MLflow experiment that gets the run.", holds="text")
    log_model: bool = key(True, "Log the model with the run.")
    send_texts: bool = key(False, "Whether a tracking server may receive the texts of your rows.")


@dataclass(frozen=True)
class TuneSettings:
    minutes: float = key(10, "How long `textcnn tune` searches. The final run comes on top.", gt=0)
    trials: int | None = key(None, "Stop after this many trials, if that is sooner.", ge=1)


@dataclass(frozen=True)
class Settings:
    __pydantic_config__ = {  # noqa: RUF012
        "extra": "forbid",
        "coerce_numbers_to_str": True,
        "allow_inf_nan": False,
    }

    dataset: DatasetSettings = key(DatasetSettings(), "The rows, and how to read them.", "files")
    tokenizer: TokenizerSettings = key(TokenizerSettings(), "How a text becomes tokens.", "model")
    embedding: EmbeddingSettings = key(EmbeddingSettings(), "The vocabulary and its vectors.", "model")
    vectors: VectorSettings | None = key(None, "Pretrained vectors.", "model")
    model: NetworkSettings = key(TextCNNSettings(), "The network.", "model")
    augment: AugmentSettings = key(AugmentSettings(), "Data augmentation.", "model")
    teacher: TeacherSettings | None = key(None, "What labels dataset.unlabelled.", "teacher")
    protocol: ProtocolSettings = key(ProtocolSettings(), "How the rows are split.", "splits")
    optimizer: OptimizerSettings = key(OptimizerSettings(), "The optimizer.", "model")
    scheduler: SchedulerSettings = key(SchedulerSettings(), "A learning rate scheduler.", "model")
    trainer: TrainerSettings = key(TrainerSettings(), "The training loop.", "loop")
    callbacks: dict[str, Plugin] = key({}, "Lightning callbacks, each an entry with a `_target_`.", "loop")
    logger: dict[str, Plugin] = key({}, "Lightning loggers, each an entry with a `_target_`.", "logs")
    tracking: TrackingSettings = key(TrackingSettings(), "Experiment tracking.", "command")
    tune: TuneSettings = key(TuneSettings(), "The budget of `textcnn tune`.", "command")
    seed: int = key(0, "The seed of everything random.", "seed", ge=0, lt=2**63)
    tfidf_baseline: bool = key(True, "Also score TF-IDF with a linear SVM, on the same splits.", "command")
    output: str | None = key(None, "The run's folder. Null: a new one under outputs/.", "command", holds="text")

    def __post_init__(self) -> None:
        family, name = family_of(self.model.name), self.model.name
        require(isinstance(self.model, family.settings), f"These keys are not those of {name}. Use model={name}.")
        if not family.has_paper_options:
            require(not self.optimizer.l2, "optimizer.l2 is for the char-CNNs. TextCNN has model.max_norm.")
            require(self.trainer.init == "default", "trainer.init=gaussian is for the char-CNNs.")
        if family.reads_characters:
            require(
                self.tokenizer.name in ("alphabet", "char") or self.tokenizer.letters or self.tokenizer.plugin,
                f"model={name} reads characters: use tokenizer=alphabet, char, or pinyin as letters.",
            )
        require(
            self.vectors or self.embedding.name in ("rand", "one_hot"),
            f"embedding={self.embedding.name} needs vectors.",
        )
        require(self.vectors or not self.tokenizer.subwords, "tokenizer.subwords needs vectors, which supply them.")
        require(
            not (self.scheduler.plugin and (self.optimizer.decay or self.optimizer.halve_every)),
            "A scheduler takes the place of optimizer.decay and optimizer.halve_every: set them to false and null.",
        )
        for name in ("test_path", "validation_path", "time"):
            require(
                not (getattr(self.dataset, name) and self.protocol.name == "cv"),
                f"protocol=cv makes its own splits: drop dataset.{name}, or use protocol=holdout",
            )

    @property
    def keeps_last_epoch(self) -> bool:
        """Early stopping always keeps the best."""
        return self.trainer.keep_last and self.trainer.patience is None

    @property
    def plugins(self) -> list[str]:
        """The import paths of the user's code."""
        return named_code(asdict(self))
