"""Files at any URL that fsspec can open, such as `s3://bucket/folder/file`."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import fsspec

from models.errors import BundleError


def put(source: Path, url: str) -> None:
    """A sound copy is left alone: a replica may be reading it, and it may be `source` itself."""
    with _reaching(url):
        content = source.read_bytes()
        # A store may refuse to say that a file is missing.
        with suppress(OSError), fsspec.open(url, "rb") as remote:
            if remote.read() == content:
                return
        with fsspec.open(url, "wb") as remote:
            remote.write(content)


def get(url: str, target: Path) -> None:
    with _reaching(url), fsspec.open(url, "rb") as remote, target.open("wb") as local:
        shutil.copyfileobj(remote, local)


def remove(url: str) -> None:
    with _reaching(url), suppress(FileNotFoundError):
        store, path = fsspec.url_to_fs(url)
        store.rm_file(path)


@contextmanager
def _reaching(url: str) -> Iterator[None]:
    try:
        yield
    except Exception as error:  # Each store's library has errors of its own.
        raise BundleError(f"Cannot use {url}: {type(error).__name__}: {error}.") from error
