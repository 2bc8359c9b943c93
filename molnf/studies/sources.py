"""Public data files: found in $MOLNF_DATA, or downloaded once into a cache and checked."""

import os
import tomllib
import zipfile
from collections.abc import Iterator
from dataclasses import dataclass
from importlib.resources import files
from pathlib import Path, PurePosixPath
from typing import Any

import pooch

from molnf.errors import InputError
from molnf.files import atomic_path
from molnf.progress import progress_bar

_BLOCK = 1 << 16


@dataclass(frozen=True)
class Source:
    """Where a file comes from. With `member`, the address is a zip archive and that is the file inside it."""

    credit: str
    licence: str
    url: str
    sha256: str | None = None
    member: str | None = None


def _registry() -> Iterator[tuple[str, Source]]:
    for name, entry in tomllib.loads((files("molnf.studies") / "sources.toml").read_text("utf-8")).items():
        if "github" in entry:
            place = "/".join(entry.pop(key) for key in ("github", "commit", "path"))
            entry["url"] = f"https://raw.githubusercontent.com/{place}"
        yield name, Source(**entry)


SOURCES = dict(_registry())


def cache_folder() -> Path:
    """Where downloads are kept: $MOLNF_CACHE, or the system's cache folder."""
    return Path(os.environ.get("MOLNF_CACHE") or pooch.os_cache("molnf"))


def find(file_name: str) -> Path | None:
    """The file if it is already on this machine and intact. Never downloads."""
    if file_name not in SOURCES:
        raise InputError(f"There is no data file {file_name!r}. Choose from: {', '.join(SOURCES)}.")
    source = SOURCES[file_name]
    if (folder := os.environ.get("MOLNF_DATA")) and (own := Path(folder, file_name)).is_file():
        if not _intact(own, source):
            raise InputError(f"{own} is not the published file: its SHA-256 differs. Replace it with {source.url}.")
        return own
    cached = cache_folder() / file_name
    return cached if cached.is_file() and _intact(cached, source) else None


def fetch(file_name: str) -> Path:
    """The path of a data file, downloaded first if need be."""
    if found := find(file_name):
        return found
    source, target = SOURCES[file_name], cache_folder() / file_name
    name = PurePosixPath(source.url).name if source.member else file_name
    pooch.get_logger().setLevel("WARNING")
    try:
        download = Path(pooch.retrieve(source.url, source.sha256, name, target.parent, downloader=_download))
        if source.member:
            _extract(download, source.member, target)
    except (OSError, ValueError) as error:
        cause = "the download was not the published file" if isinstance(error, ValueError) else type(error).__name__
        wanted = f"{source.member} from {source.url}" if source.member else source.url
        raise InputError(
            f"Could not download {file_name} ({cause}). Get {wanted} and save it as {target}, "
            f"or as {file_name} in a folder named by the variable MOLNF_DATA."
        ) from error
    return target


def _intact(path: Path, source: Source) -> bool:
    return source.sha256 in (None, pooch.file_hash(str(path)))


def _download(url: str, output: str, _: Any) -> None:
    import requests

    with requests.get(url, stream=True, timeout=30) as response, Path(output).open("wb") as file:
        response.raise_for_status()
        size = None if "content-encoding" in response.headers else int(response.headers.get("content-length", 0))
        with progress_bar(f"Downloading {PurePosixPath(url).name}", size or None) as advance:
            for block in response.iter_content(_BLOCK):
                advance(file.write(block))


def _extract(download: Path, member: str, target: Path) -> None:
    try:
        with zipfile.ZipFile(download) as archive, atomic_path(target) as temporary:
            paths = {PurePosixPath(path).name: path for path in archive.namelist()}
            temporary.write_bytes(archive.read(paths[member]))
    except (zipfile.BadZipFile, KeyError) as error:
        download.unlink()  # or every later call would find the same bad archive
        raise ValueError(f"no {member} in {download.name}") from error
