import zipfile

import yaml

from textcnn.config.compose import compose_settings
from textcnn.config.convert import to_settings, to_yaml
from textcnn.studies.results import read_result

from helpers import ROOT


def test_an_older_run_of_the_recipe_has_todays_settings():
    today, older = (yaml.safe_load(to_yaml(compose_settings(["experiment=recommended"]))) for _ in range(2))
    del older["trainer"]["keep_last"], older["tokenizer"]["version"]
    old, new = (read_result(config, {"splits": ""}, {}) for config in (older, today))
    assert old.settings == new.settings
    assert old.settings["trainer.keep_last"] == "true"


def test_a_key_that_is_newer_than_a_run_is_no_change():
    store = zipfile.Path(ROOT / "tests/studies/stored/v0.1-mlflow.zip", "mlartifacts/")
    run = next(store.iterdir()) / "artifacts"
    config, fits = (yaml.safe_load((run / name).read_bytes()) for name in ("config.yaml", "fits.json"))
    today = yaml.safe_load(to_yaml(to_settings(config)))
    assert today.keys() > config.keys()
    old, new = (read_result(values, fits, {}) for values in (config, today))
    assert (old.settings, old.splitting) == (new.settings, new.splitting)
