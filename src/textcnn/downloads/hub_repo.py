"""The files of a model repository on the Hugging Face hub."""

import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from fnmatch import fnmatchcase
from functools import partial
from pathlib import Path

from textcnn.downloads.cache import TIMEOUT_SECONDS, ProgressBar, announce, cache_folder, find_in_mirror
from textcnn.downloads.retry import with_retries
from textcnn.downloads.tensor_subset import RemoteFile, Subset, SubsetDownload, plan_download
from textcnn.runtime.errors import UserError, require, root_cause
from textcnn.runtime.files import whole_file


def configure_hub_client() -> None:
    """Turn off the client's telemetry, and keep it on HF_ENDPOINT if that is set.

    It reads its environment variables on import, which may be long past, so this sets its constants.
    """
    from huggingface_hub import constants

    constants.HF_HUB_DISABLE_TELEMETRY = True
    if constants.ENDPOINT != "https://huggingface.co":
        constants.HF_HUB_DISABLE_XET = True  # Xet fetches the content from hosts of its own.


class HubRepo:
    """One revision of a repository. The hub is asked only for files that are not in the mirror or the cache.

    Of a file that `subset` applies to, only those tensors are downloaded. A whole file that is on disk serves as well.
    """

    ADVICE = "Check vectors.repo and vectors.revision. Unlike the built-in choices, vectors=hub pins no revision."

    def __init__(self, repo: str, revision: str, subset: Subset | None = None) -> None:
        self.repo, self.revision, self.subset = repo, revision, subset
        self._folder = f"{repo.replace('/', '--')}--{revision.replace('/', '--')[:12]}"
        self._sizes: dict[str, int | None] = {}
        self._subset_downloads: dict[str, SubsetDownload] = {}

    def __str__(self) -> str:
        return self._url("").rstrip("/")

    def on_disk(self, name: str) -> Path | None:
        for path in filter(None, (self._subset_path(name), f"{self._folder}/{name}")):
            cached = cache_folder() / path
            if found := find_in_mirror(path) or (cached if cached.is_file() else None):
                return found
        return None

    def _subset_path(self, name: str) -> str | None:
        if self.subset and fnmatchcase(name, self.subset.files):
            return f"{self._folder}/{self.subset.name}/{name}"
        return None

    def has(self, name: str) -> bool:
        if self.on_disk(name):
            return True
        with self._asking_for(name):
            return self._download_size(name) is not None

    def fetch(self, names: Sequence[str]) -> list[Path]:
        """Local copies of the files. Those that are missing are downloaded, in the given order."""
        missing = [name for name in names if not self.on_disk(name)]
        total = 0
        for name in missing:
            with self._asking_for(name):
                size = self._download_size(name)
                require(size is not None, "there is no such file")
                total += size or 0
        if total:
            announce(total, self)
        for name in missing:
            with self._asking_for(name):
                self._download(name)
        return [self.on_disk(name) or cache_folder() / self._folder / name for name in names]

    def _download_size(self, name: str) -> int | None:
        """The bytes to download, or None if there is no such file."""
        if name not in self._sizes:
            self._sizes[name] = 0 if self._in_client_cache(name) else self._probe(name)
        return self._sizes[name]

    def _probe(self, name: str) -> int | None:
        """Also finds out quickly if the hub is unreachable, where a download would retry for minutes."""
        from huggingface_hub import errors, get_hf_file_metadata

        try:
            found = with_retries(partial(get_hf_file_metadata, self._url(name), timeout=TIMEOUT_SECONDS))
        except (errors.RepositoryNotFoundError, errors.RevisionNotFoundError):
            raise
        except errors.HfHubHTTPError as error:
            if error.response.status_code != 404:
                raise
            return None
        if self.subset and self._subset_path(name) and found.size and found.etag:
            source = RemoteFile(self._url(name, found.commit_hash), found.size, found.etag)
            if download := plan_download(source, self.subset):
                self._subset_downloads[name] = download
                return download.size
        return found.size or 0

    def _download(self, name: str) -> None:
        from huggingface_hub import hf_hub_download

        folder = cache_folder() / self._folder
        if source := self._in_client_cache(name):
            with whole_file(folder / name) as target:
                shutil.copyfile(source, target)
        elif name in self._subset_downloads:
            self._subset_downloads[name].save(cache_folder() / str(self._subset_path(name)))
        else:
            download = partial(hf_hub_download, self.repo, name, revision=self.revision, local_dir=folder)
            with_retries(partial(download, tqdm_class=ProgressBar))

    def _in_client_cache(self, name: str) -> str | None:
        """Where another program has left the file, in the hub client's own cache."""
        from huggingface_hub import try_to_load_from_cache

        found = try_to_load_from_cache(self.repo, name, revision=self.revision)
        return found if isinstance(found, str) else None

    def _url(self, name: str, commit: str | None = None) -> str:
        from huggingface_hub import constants

        return f"{constants.ENDPOINT}/{self.repo}/resolve/{commit or self.revision}/{name}"

    @contextmanager
    def _asking_for(self, name: str) -> Iterator[None]:
        from huggingface_hub import errors

        configure_hub_client()
        try:
            yield
        except errors.RepositoryNotFoundError as error:
            raise UserError(
                f"Could not download {self._url(name)}: the repository is private, gated or does not exist. "
                "Check vectors.repo, or set HF_TOKEN."
            ) from error
        except errors.RevisionNotFoundError as error:
            raise UserError(f"{self.repo} has no revision {self.revision}. {self.ADVICE}") from error
        except errors.HFValidationError as error:
            raise UserError(f"vectors.repo={self.repo} is not OWNER/NAME. A folder goes in vectors.path.") from error
        except Exception as error:  # The client raises the errors of several libraries.
            raise UserError(
                f"Could not download {self._url(name)} ({root_cause(error)}). Set HF_ENDPOINT to a mirror of the hub, "
                f"or TEXTCNN_MIRROR to a folder that holds {self._folder}/{name}. embedding=rand needs no download."
            ) from error
