"""Files at any URL that fsspec can open, such as `s3://bucket/folder/file`."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import fsspec

from models.errors import BundleError


def put(source: Path, url: str) -> None:
    with _reaching(url), source.open("rb") as local, fsspec.open(url, "wb") as remote:
        shutil.copyfileobj(local, remote)


def get(url: str, target: Path) -> None:
    with _reaching(url), fsspec.open(url, "rb") as remote, target.open("wb") as local:
        shutil.copyfileobj(remote, local)


def remove(url: str) -> None:
    with _reaching(url):
        store, path = fsspec.url_to_fs(url)
        store.rm_file(path)


@contextmanager
def _reaching(url: str) -> Iterator[None]:
    try:
        yield
    except Exception as error:  # Each store's library has errors of its own.
        raise BundleError(f"Cannot use {url}: {type(error).__name__}: {error}.") from error
