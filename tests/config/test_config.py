from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import yaml

from textcnn import UserError
from textcnn.config import reference
from textcnn.config.compose import compose_settings
from textcnn.config.convert import flatten, to_dict, to_settings
from textcnn.config.overrides import to_overrides
from textcnn.config.parameters import audit_settings, settings_from_parameters
from textcnn.config.schema import Settings

from helpers import ROOT

OPTIONS = [f"{path.parent.name}={path.stem}" for path in sorted(ROOT.glob("conf/*/*.yaml"))]
NAMED_GROUPS = {"dataset", "tokenizer", "embedding", "vectors", "model", "augment", "protocol", "optimizer", "tracking"}
PRESETS = {"auto", "paper", "replicated", "zhang", "huang", "recommended"}
NEEDS = {
    "dataset=file": ["dataset.path=rows.csv"],
    "dataset=hub": ["dataset.path=a/b"],
    "schedule=zhang": ["model=char_cnn_small"],
    "optimizer=huang": ["model=char_cnn_chinese"],
    "vectors=hub": ["vectors.repo=a/b"],
    "vectors=file": ["vectors.path=v.txt"],
}


@pytest.mark.parametrize("option", OPTIONS)
def test_each_option_alone_composes(option):
    group, name = option.split("=")
    settings = compose_settings([option, *NEEDS.get(option, [])])
    if group in NAMED_GROUPS and name not in PRESETS:
        assert getattr(settings, group).name == name
    assert (settings.vectors is None) == (settings.embedding.name in ("rand", "one_hot"))


def test_every_key_of_every_file_has_a_line_of_documentation():
    keys = {key.key: key for key in reference.keys()}  # noqa: SIM118
    for path in ROOT.glob("conf/**/*.yaml"):
        values = yaml.safe_load(path.read_bytes()) or {}
        values.pop("defaults", None)
        values.pop("hydra", None)
        prefix = {"conf": "", "experiment": "", "schedule": "trainer."}.get(path.parent.name, f"{path.parent.name}.")
        for key in flatten(values, prefix):
            assert keys[".".join(key.split(".")[:2])].doc.endswith("."), path
    assert keys["protocol.folds"][1::2] == (10, ("protocol=cv", "protocol=paper", "protocol=replicated"))
    assert keys["seed"][1::2] == (0, ())


@pytest.mark.parametrize(
    ("typed", "weights"),
    [
        ("{spam:3}", {"spam": 3}),
        ("{1: 0.5, 007:2}", {"1": 0.5, "007": 2}),
        ("{好评:2,it's a:b/c.d:3,'x, y':4,${z}w:5}", {"好评": 2, "it's a:b/c.d": 3, "x, y": 4, "${z}w": 5}),
    ],
)
def test_class_weights_take_any_label(typed, weights):
    settings = compose_settings(to_overrides([f"trainer.class_weights={typed}"], multirun=False))
    assert settings.trainer.class_weights == weights
    assert flatten(to_dict(settings))["trainer.class_weights"] == weights
    assert to_settings(to_dict(settings)) == settings


def test_the_estimators_parameters_are_values_that_its_overrides_beat():
    parameters = {"class_weight": {np.int64(1): np.float32(2), "a=[b": 3}, "widths": np.array([2, 4]), "maps": 7}
    settings = settings_from_parameters(parameters | {"random_state": 5, "overrides": ["model.maps=9"]})
    assert settings.trainer.class_weights == {"1": 2, "a=[b": 3}
    assert (settings.model.widths, settings.model.maps, settings.protocol.seed) == ((2, 4), 9, 5)


def test_an_audit_cross_validates_the_recipe_with_or_without_a_file():
    in_memory, of_file = (audit_settings([*file, "protocol.folds=3"]) for file in ([], ["rows.csv"]))
    assert (of_file.protocol.name, of_file.protocol.folds, of_file.model.ngrams) == ("cv", 3, True)
    assert replace(in_memory, dataset=of_file.dataset) == of_file
    for override in ("dataset.label=y", "trainer.refit=false", "protocol=holdout", "output=out"):
        with pytest.raises(UserError, match="no effect"):
            audit_settings([override])


def changes(before, after):
    old, new = (flatten(to_dict(settings)) for settings in (before, after))
    return {key: value for key, value in new.items() if old.get(key) != value}


@pytest.mark.parametrize("recipe", ["none", "recommended"])
@pytest.mark.parametrize("key", ["model.ngrams", "optimizer.decay", "trainer.keep_last", "embedding.quantised"])
def test_a_key_changes_no_other(recipe, key):
    off, on = (compose_settings([f"experiment={recipe}", "vectors=english", f"{key}={on}"]) for on in (False, True))
    assert changes(off, on) == {key: True}


@pytest.mark.parametrize(
    ("option", "lr_scale", "spell_unknown", "correct_typos"),
    [
        ("embedding=rand", 1, True, True),
        ("vectors=roberta", 0.25, True, True),
        ("model=dpcnn", 0.25, False, True),
        ("tokenizer=char", 0.25, False, False),
        ("+tokenizer._target_=textwrap.wrap", 0.25, False, False),
    ],
)
def test_the_recipes_values_hold_wherever_they_apply(option, lr_scale, spell_unknown, correct_typos):
    settings = compose_settings(["experiment=recommended", option])
    embedding, tokenizer = settings.embedding, settings.tokenizer
    dim = 300 if option in ("embedding=rand", "vectors=roberta") else 128
    assert (embedding.dim, embedding.quantised, embedding.lr_scale) == (dim, True, lr_scale)
    assert (tokenizer.spell_unknown, tokenizer.correct_typos) == (spell_unknown, correct_typos)


def test_an_older_params_file_keeps_its_meaning():
    """Its recipe left these values to follow model.ngrams, optimizer.decay and the name of the vectors."""
    params = yaml.safe_load(Path(__file__).with_name("params-with-nulls.yaml").read_bytes())
    assert to_settings(params) == compose_settings(["experiment=recommended"])
    params["embedding"]["name"] = "rand"
    embedding = to_settings(params).embedding
    assert (embedding.dim, embedding.quantised, embedding.lr_scale) == (300, False, 1)


def test_the_defaults_in_code_are_those_in_conf():
    assert compose_settings([]) == Settings()


@pytest.mark.parametrize(
    ("dataset", "protocol", "lowercase"), [("mr", "cv", True), ("trec", "holdout", False), ("sst2", "holdout", True)]
)
def test_kim2014_picks_his_protocol(dataset, protocol, lowercase):
    settings = compose_settings(["experiment=kim2014", f"dataset={dataset}"])
    assert (settings.protocol.name, settings.tokenizer.lowercase, settings.protocol.folds) == (protocol, lowercase, 10)
    assert (settings.optimizer.name, settings.optimizer.rho) == ("adadelta", 0.95)


@pytest.mark.parametrize("recipe", ["kim2014", "char_cnn2015", "huang2016"])
def test_ddp_keeps_a_recipes_schedule(recipe):
    alone, shared = (compose_settings([f"experiment={recipe}", *more]).trainer for more in ([], ["trainer=ddp"]))
    assert (shared, alone.patience) == (replace(alone, devices=2), None)


def test_an_argument_of_a_users_code_keeps_its_type():
    assert to_overrides(["model.cache=false"], multirun=False) == ["model.cache=false"]


def test_a_later_choice_beats_the_recipe():
    settings = compose_settings(["experiment=kim2014", "optimizer=adam", "trainer.max_epochs=2"])
    assert (settings.optimizer.lr, settings.trainer.max_epochs) == (0.001, 2)


@pytest.mark.parametrize(
    "path", ["数据/训练 (1).csv", "a,b [1]; it's #2 & ~3!.csv", "${x}.csv", "C:\\data\\${y}\\", "007"]
)
def test_a_path_works_as_typed(path):
    for arguments in ([path], ["dataset=file", f"dataset.path={path}"]):
        settings = compose_settings(to_overrides([*arguments, f"output={path}"], multirun=False))
        assert settings.dataset.path == settings.output == path


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("trainer.max_epoch=3", "no key trainer.max_epoch"),
        ("+trainer.max_epoch=3", "no key trainer.max_epoch"),
        ("+trainr.max_epochs=3", "Did you mean trainer?"),
        ("+max_epochs=3", "Did you mean trainer.max_epochs?"),
        ("+experiment=kim2014", "without a +"),
        ("--from nowhere", "no config.yaml"),
        ("--config-name nothing", "no config named nothing"),
        ("datset=mr", "no key datset"),
        ("dataset=imdb", "trec"),
        ("protocol.folds=3", "protocol=cv"),
        ("dataset=file", "dataset.path"),
        ("trainer.max_epochs=many", "trainer.max_epochs=many"),
        ("model.maps=[1,2]", "model.maps"),
        ("trainer.class_weights={spam}", "a number for each label"),
        ("trainer.class_weights={spam:much}", "a number for each label"),
        ("trainer.class_weights={spam:-1}", "at least 0"),
        ("trainer.patience=0", "trainer.patience=0: Input should be greater than or equal to 1"),
        ("vectors=english vectors.second.weight=0", "vectors.second.weight=0"),
        ("protocol.test=1", "less than 1"),
        ("model.dropout=1", "model.dropout"),
        ("optimizer.lr=nan", "optimizer.lr"),
        ("model=char_cnn_small tokenizer=word", "reads characters"),
        ("model=char_cnn_small model.layers=[{kernel:3}]", "model.layers.0.features"),
        ("experiment=char_cnn2015 model=textcnn", "gaussian"),
        ("vectors=null", "overrides"),
        ("seed=1,2", "-m"),
        ("-m model.dropout=0.5,2", "model.dropout"),
        ("a.csv protocol=cv dataset.test_path=b.csv", "protocol=holdout"),
        ("a.csv dataset=mr", "not both"),
    ],
)
def test_a_mistake_is_refused_before_any_work(cli, tmp_path, arguments, message):
    assert message in cli("train", *arguments.split(), ok=False).err
    assert not list(tmp_path.iterdir())
