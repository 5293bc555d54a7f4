"""`textcnn init`: a DVC pipeline and its config, in the user's own git repository."""

import logging
import shlex
import shutil
import subprocess
from contextlib import chdir
from pathlib import Path

import yaml
from dvc.config import Config
from dvc.exceptions import DvcException
from dvc.repo import Repo

from textcnn.config.convert import flatten
from textcnn.config.folders import PROJECT_MARKER, checksum, conf_folder, copied_checksums, shipped, shipped_checksums
from textcnn.runs import params
from textcnn.runtime.errors import UserError, listing, require

log = logging.getLogger(__name__)

# The pipeline reads or rewrites these, so they cannot be another program's.
_OWN_FILES = ("dvc.yaml", "conf/config.yaml", "params.yaml", "params.base.yaml", "scores.json")
_HYDRA_DEFAULTS = {"config_dir": "conf", "config_name": "config", "config_module": None}
_IGNORED = {
    ".gitignore": ("/outputs/", "/mlartifacts/", "/mlflow.db*", "/dvc_plots/", ".textcnn-*/", "__pycache__/"),
    ".dvcignore": ("/mlartifacts/", "__pycache__/"),
}


def init_project(folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    with chdir(folder):
        _check_free(folder)
        _check_edited_files()
        is_new = not PROJECT_MARKER.exists()
        _set_up_dvc()
        _copy_conf()
        _write_pipeline()
        for name, patterns in _IGNORED.items():
            _add_lines(Path(name), patterns)
    enter = "" if folder.resolve() == Path.cwd() else f"cd {shlex.quote(str(folder))} && "
    if is_new:
        log.info("The pipeline is in dvc.yaml, and its config in conf/. It trains on the sample until you name a file:")
        log.info("choose `dataset: file` in conf/config.yaml, and set `path` in conf/dataset/file.yaml.")
    log.info("Next: %sdvc repro", enter)


def _check_free(folder: Path) -> None:
    taken = [name for name in _OWN_FILES if Path(name).exists()]
    require(
        PROJECT_MARKER.exists() or not taken,
        f"{folder.resolve()} already has {listing(taken)}, which the pipeline would need for itself. "
        "Nothing was changed. Name a subfolder, as in `textcnn init classifier`.",
    )


def _check_edited_files() -> None:
    """The files of a recipe count on each other's keys. One that stays behind would change what the recipe means."""
    earlier = copied_checksums()
    for name, latest in shipped_checksums().items():
        copy, source = Path("conf", name), conf_folder() / name
        is_edited = copy.exists() and checksum(copy) not in (latest, earlier.get(name))
        is_of_recipe = copy.parent.name not in ("conf", "dataset")
        if is_edited and is_of_recipe and earlier.get(name) not in (latest, None):
            missing = sorted(_keys(source) - _keys(copy))
            require(
                not missing,
                f"Your {copy} lacks {listing(missing, 20)}, which this version's files count on. "
                f"Copy those from {source}, and run this again. Nothing was changed, and the project works as it is.",
            )


def _keys(file: Path) -> set[str]:
    try:
        return set(flatten(yaml.safe_load(file.read_bytes()) or {}))
    except yaml.YAMLError as error:
        raise UserError(f"{file} is not valid YAML: {error}") from error


def _set_up_dvc() -> None:
    require(shutil.which("git"), "DVC needs git, which is not installed.")
    if subprocess.run(["git", "rev-parse", "--git-dir"], capture_output=True, check=False).returncode:
        require(not Path(".git").exists(), "git cannot read this repository. `git status` says why.")
        subprocess.run(["git", "init", "--quiet"], check=True)
        log.info("Made a git repository.")
    is_new = not Path(Repo.DVC_DIR).exists()
    logging.getLogger("dvc").setLevel(logging.WARNING)
    try:
        with Repo.init(subdir=not Path(".git").exists()) if is_new else Repo() as repo:
            _configure_dvc(repo.config, is_new)
    except DvcException as error:
        raise UserError(f"DVC cannot be set up: {error}") from error


def _configure_dvc(config: Config, is_new: bool) -> None:
    hydra = config["hydra"]
    require(
        all(hydra.get(key, default) == default for key, default in _HYDRA_DEFAULTS.items()),
        "DVC composes another Hydra config here. Name a subfolder, as in `textcnn init classifier`.",
    )
    if not hydra.get("enabled"):
        with config.edit() as values:
            values["hydra"]["enabled"] = True
            if is_new:
                values["core"].update(analytics=False, check_update=False)


def _copy_conf() -> None:
    """A file that an earlier version copied is updated, unless the user has edited it."""
    source, earlier, latest = conf_folder(), copied_checksums(), shipped_checksums()
    for name in latest:
        copy = Path("conf", name)
        _write_if_missing(copy, (source / name).read_bytes())
        if latest[name] in (checksum(copy), earlier.get(name)):
            continue
        if checksum(copy) == earlier.get(name):
            shutil.copyfile(source / name, copy)
            log.info("Updated %s.", copy)
        else:
            log.warning("Kept your %s. textcnn's own has changed: compare it with %s.", copy, source / name)
    comment = (source / PROJECT_MARKER.name).read_text("utf-8").splitlines()[0]
    lines = [comment, *(f"{digest}  {name}" for name, digest in latest.items())]
    PROJECT_MARKER.write_bytes("".join(f"{line}\n" for line in lines).encode())


def _write_pipeline() -> None:
    """That of textcnn's own repository, less the dependencies on its source."""
    lines = shipped("dvc.yaml").read_bytes().splitlines(keepends=True)
    _write_if_missing(Path("dvc.yaml"), b"".join(line for line in lines if b"- src/textcnn" not in line))
    if not params.PARAMS.exists():
        params.update()


def _write_if_missing(path: Path, content: bytes) -> None:
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content)


def _add_lines(path: Path, lines: tuple[str, ...]) -> None:
    content = path.read_bytes() if path.exists() else b""
    missing = [line for line in lines if line.encode() not in content.splitlines()]
    separator = "\n" if missing and content and not content.endswith(b"\n") else ""
    with path.open("a", encoding="utf-8", newline="") as file:
        file.write(separator + "".join(f"{line}\n" for line in missing))
