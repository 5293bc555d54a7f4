"""The config as typed, checked values. `conf/` explains each key."""

from dataclasses import asdict, dataclass, field, replace
from typing import Any, Literal

from textcnn.runtime.errors import require
from textcnn.runtime.plugins import Plugin, named_code
from textcnn.runtime.registry import family_of
from textcnn.runtime.settings import NetworkSettings, TextCNNSettings, TokenizerSettings

Part = Literal["train", "validation", "test"]


@dataclass(frozen=True, kw_only=True)
class Layout:
    """How a published file holds its rows."""

    format: Literal["lines", "csv", "tsv", "trees"] = "lines"
    pattern: str = ""  # of a line, with the groups `text` and `label`
    columns: tuple[Literal["text", "label"] | None, ...] = ()
    classes: dict[str, str | None] = field(default_factory=dict)  # None drops a label's rows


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
    name: str = "sample"
    path: str | None = None
    validation_path: str | None = None
    test_path: str | None = None
    unlabelled: str | None = None
    max_unlabelled: int = 20_000
    text: str | tuple[str, ...] | None = None
    label: str | tuple[str, ...] | None = None
    label_separator: str | None = None
    merge_labels: bool = True
    group: str | None = None
    time: str | None = None
    weight: str | None = None
    encoding: str | None = None
    separator: str | None = None
    quoting: bool | None = None
    header: bool | None = None
    sheet: str | None = None
    subset: str | None = None
    revision: str | None = None
    files: tuple[PinnedFile, ...] = ()
    phrases: bool = False
    cased: bool = False
    lowercase: bool = False
    chinese: bool = False
    other_language: bool = False

    def __post_init__(self) -> None:
        require(self.name != "file" or self.path, "dataset=file needs dataset.path=YOUR_FILE")
        require(self.max_unlabelled >= 1, "dataset.max_unlabelled must be at least 1")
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
    name: Literal["rand", "static", "non_static", "multichannel", "one_hot"] = "rand"
    dim: int = 300
    min_count: int = 1
    min_texts: int = 1
    max_words: int = 100_000
    vocabulary: Literal["train", "all"] = "train"
    lr_scale: float = 1.0
    quantised: bool = False

    def __post_init__(self) -> None:
        require(self.lr_scale > 0, "embedding.lr_scale must be above 0")
        for key in ("dim", "min_count", "min_texts", "max_words"):
            require(getattr(self, key) >= 1, f"embedding.{key} must be at least 1")


@dataclass(frozen=True)
class VectorSettings:
    name: str = "file"
    path: str | None = None
    repo: str | None = None
    revision: str = "main"
    file: str | None = None  # a vector file in the repo; None for an encoder
    std: float = 0.144
    weight: float = 1.0  # its scale against the other table of a pair
    extra_words: int = 30_000
    language: str | None = None
    chinese_only: bool = False
    run: bool = False
    layers: int | None = None
    second: "VectorSettings | None" = None
    for_chinese: "VectorSettings | None" = None  # takes its place if the texts turn out to be Chinese
    for_others: "VectorSettings | None" = None  # and if they are neither English nor Chinese

    def __post_init__(self) -> None:
        needed = "vectors.repo=OWNER/NAME" if self.name == "hub" else "vectors.path=YOUR_FILE"
        require(self.path or self.repo, f"vectors={self.name} needs {needed}")
        require(self.std > 0 and self.weight > 0, "vectors.std and vectors.weight must be above 0")
        require(self.extra_words >= 0, "vectors.extra_words must be at least 0")
        require(self.layers is None or self.layers >= 0, "vectors.layers must be at least 0")
        if self.second:
            require(not self.second.second, f"vectors.second must be one table, and {self.second.name} is a pair.")
            for key in ("std", "extra_words", "language", "chinese_only"):
                is_unset = getattr(self.second, key) in (getattr(VectorSettings, key), getattr(self, key))
                require(is_unset, f"vectors.second.{key} has no effect. Set vectors.{key}, which holds for both.")

    @property
    def alternatives(self) -> list["VectorSettings"]:
        return [vectors for vectors in (self.for_chinese, self.for_others) if vectors]

    @property
    def tables(self) -> list["VectorSettings"]:
        return [self, self.second] if self.second else [self]


@dataclass(frozen=True)
class TeacherSettings:
    name: Literal["frozen", "fine_tuned"] = "frozen"
    repo: str | None = None  # With no path either, the texts' language decides.
    revision: str = "main"
    path: str | None = None
    prefix: str = ""
    max_tokens: int = 128
    cache: str | None = None
    epochs: int = 2
    lr: float = 1e-4
    batch_size: int = 32

    def __post_init__(self) -> None:
        require(self.repo or self.revision == "main", "teacher.revision needs teacher.repo=OWNER/NAME")
        require(self.max_tokens >= 8, "teacher.max_tokens must be at least 8")
        require(self.lr > 0, "teacher.lr must be above 0")
        for key in ("epochs", "batch_size"):
            require(getattr(self, key) >= 1, f"teacher.{key} must be at least 1")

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
    name: str = "none"
    copies: int = 1
    every_epoch: bool = False
    p: float = 0.5
    q: float = 0.5
    thesauri: tuple[PinnedFile, ...] = ()
    plugin: Plugin | None = None

    def __post_init__(self) -> None:
        require(self.plugin or self.name in ("none", "thesaurus"), "augment.name must be none or thesaurus")
        require(self.copies >= 1, "augment.copies must be at least 1")
        require(0 < self.p < 1 and 0 < self.q < 1, "augment.p and augment.q must lie between 0 and 1")


@dataclass(frozen=True)
class ProtocolSettings:
    name: Literal["holdout", "cv"] = "holdout"
    test: float = 0.2
    validation: float = 0.1
    folds: int = 10
    repeats: int = 1
    train_rows: int | None = None
    group_copies: bool = True
    final_fit: bool = True
    seed: int = 0

    def __post_init__(self) -> None:
        require(0 < self.test < 1, "protocol.test must lie between 0 and 1")
        require(0 <= self.validation < 1, "protocol.validation must be at least 0 and below 1")
        require(self.repeats >= 1, "protocol.repeats must be at least 1")
        require(self.train_rows is None or self.train_rows >= 2, "protocol.train_rows must be at least 2, or null")
        require(self.folds >= 2, "protocol.folds must be at least 2")
        require(self.seed >= 0, "seed must be at least 0")


@dataclass(frozen=True)
class OptimizerSettings:
    name: str = "adam"
    lr: float = 1e-3
    eps: float = 1e-8
    rho: float = 0.95
    momentum: float = 0.9
    l2: float = 0.0
    halve_every: int | None = None
    decay: bool = False
    plugin: Plugin | None = None

    def __post_init__(self) -> None:
        require(self.plugin or self.name in ("adadelta", "adam", "sgd"), "optimizer.name must be adadelta, adam or sgd")
        require(self.l2 >= 0, "optimizer.l2 must be at least 0")
        require(self.halve_every is None or self.halve_every >= 1, "optimizer.halve_every must be at least 1, or null")
        require(self.lr > 0 and self.eps > 0, "optimizer.lr and optimizer.eps must be above 0")
        for key in ("rho", "momentum"):
            require(0 <= getattr(self, key) < 1, f"optimizer.{key} must be at least 0 and below 1")


@dataclass(frozen=True)
class SchedulerSettings:
    name: str = "none"
    interval: Literal["epoch", "step"] | None = None
    plugin: Plugin | None = None

    def __post_init__(self) -> None:
        require(self.plugin or self.name == "none", "A scheduler needs a _target_.")


@dataclass(frozen=True)
class TrainerSettings:
    max_epochs: int | None = 25
    patience: int | None = 5
    batch_size: int = 50
    epoch_steps: int | None = None
    balanced_batches: bool = False
    class_weights: Literal["none", "balanced"] | dict[str, float] = "none"
    word_dropout: float = 0.0
    filler: float = 0.0
    adversarial: float = 0.0
    refit: bool = False
    init: Literal["default", "gaussian"] = "default"
    accelerator: Literal["auto", "cpu", "cuda", "mps"] = "auto"
    devices: int = 1
    precision: Literal["auto", "32-true", "bf16-mixed", "16-mixed"] = "auto"
    kernels: bool = True
    checkpoint_seconds: float = 60
    gradient_clip_val: float | None = None
    accumulate_grad_batches: int = 1
    fast_dev_run: bool | int = False
    arguments: dict[str, Any] = field(default_factory=dict)  # any others of Lightning's Trainer

    def __post_init__(self) -> None:
        for key in ("batch_size", "devices", "accumulate_grad_batches"):
            require(getattr(self, key) >= 1, f"trainer.{key} must be at least 1")
        for key in ("max_epochs", "patience", "epoch_steps"):
            require(getattr(self, key) is None or getattr(self, key) >= 1, f"trainer.{key} must be at least 1, or null")
        for key in ("checkpoint_seconds", "adversarial"):
            require(getattr(self, key) >= 0, f"trainer.{key} must be at least 0")
        for key in ("word_dropout", "filler"):
            require(0 <= getattr(self, key) < 1, f"trainer.{key} must be at least 0 and below 1")

    def epochs(self, rows: int, classes: int) -> int:
        """Unless told: few rows need more passes to make enough steps, and so do many classes."""
        by_size = round(5.6 * (10_000 / rows) ** 0.4 * (classes / 2) ** 0.12)
        return self.max_epochs or min(max(by_size, 2), 40)


@dataclass(frozen=True)
class TrackingSettings:
    name: Literal["mlflow", "none"] = "mlflow"
    experiment: str = "textcnn"
    log_model: bool = True
    send_texts: bool = False


@dataclass(frozen=True)
class TuneSettings:
    minutes: float = 10
    trials: int | None = None

    def __post_init__(self) -> None:
        require(self.minutes > 0, "tune.minutes must be above 0")
        require(self.trials is None or self.trials >= 1, "tune.trials must be at least 1, or null")


@dataclass(frozen=True)
class Settings:
    __pydantic_config__ = {  # noqa: RUF012
        "extra": "forbid",
        "coerce_numbers_to_str": True,
        "allow_inf_nan": False,
    }

    dataset: DatasetSettings = field(default_factory=DatasetSettings)
    tokenizer: TokenizerSettings = field(default_factory=TokenizerSettings)
    embedding: EmbeddingSettings = EmbeddingSettings()
    vectors: VectorSettings | None = None
    model: NetworkSettings = field(default_factory=TextCNNSettings)
    augment: AugmentSettings = AugmentSettings()
    teacher: TeacherSettings | None = None  # only with unlabelled texts
    protocol: ProtocolSettings = ProtocolSettings()
    optimizer: OptimizerSettings = OptimizerSettings()
    scheduler: SchedulerSettings = SchedulerSettings()
    trainer: TrainerSettings = field(default_factory=TrainerSettings)
    callbacks: dict[str, Plugin] = field(default_factory=dict)
    logger: dict[str, Plugin] = field(default_factory=dict)
    tracking: TrackingSettings = TrackingSettings()
    tune: TuneSettings = TuneSettings()
    seed: int = 0
    tfidf_baseline: bool = True
    output: str | None = None

    def __post_init__(self) -> None:
        require(0 <= self.seed < 2**63, "seed must be at least 0 and below 2^63")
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
        for key in ("test_path", "validation_path", "time"):
            require(
                not (getattr(self.dataset, key) and self.protocol.name == "cv"),
                f"protocol=cv makes its own splits: drop dataset.{key}, or use protocol=holdout",
            )

    @property
    def keeps_last_epoch(self) -> bool:
        """Under a decaying rate the last epoch is the best, whatever a few validation rows say."""
        return self.optimizer.decay and self.trainer.patience is None

    @property
    def plugins(self) -> list[str]:
        """The import paths of the user's code."""
        return named_code(asdict(self))
