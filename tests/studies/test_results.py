import zipfile

import yaml

from textcnn.config.convert import to_settings, to_yaml
from textcnn.studies.results import read_result

from helpers import ROOT


def test_a_key_that_is_newer_than_a_run_is_no_change():
    store = zipfile.Path(ROOT / "tests/commands/stored/v0.1-mlflow.zip", "mlartifacts/")
    run = next(store.iterdir()) / "artifacts"
    config, fits = (yaml.safe_load((run / name).read_bytes()) for name in ("config.yaml", "fits.json"))
    today = yaml.safe_load(to_yaml(to_settings(config)))
    assert today.keys() > config.keys()
    old, new = (read_result(values, fits, {}) for values in (config, today))
    assert (old.settings, old.splitting) == (new.settings, new.splitting)
