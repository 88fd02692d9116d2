"""Where songs and results lie: on a disk that every worker has, or in an object store."""

import contextlib
import os
import posixpath
import re
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import NamedTuple

from pyarrow import fs

from moodnet._native import lyrics_beside, songs_in

LISTING_THREADS = 16


@dataclass(frozen=True, eq=False)
class Store:
    # None for the disk, whose songs are read in place.
    filesystem: fs.FileSystem | None
    # A song's name is this and its key.
    prefix: str = ""


class Song(NamedTuple):
    store: Store
    key: str
    lyrics: list[str]
    # Why it could not be listed.
    failure: str | None

    @property
    def name(self) -> str:
        """Bytes that are not UTF-8 are spelled out, so that no two songs share a name."""
        return self.store.prefix + os.fsencode(self.key).decode(errors="backslashreplace")


def locator(filesystem: fs.FileSystem | None) -> Callable[[str], tuple[Store, str]]:
    """A function from a path or a URI to its store and its key there. It opens each store once."""
    stores = {"": Store(filesystem)}

    def locate(place: str) -> tuple[Store, str]:
        uri = re.fullmatch(r"([a-z][a-z0-9+.-]+://([^/]*))/?(.*)", place, re.DOTALL)
        if uri is None:
            key = place if filesystem else os.path.abspath(os.path.expanduser(place))
            return stores[""], key
        root, host, key = uri.groups()
        # A password would end up in every row's path.
        if re.search(r":.*@|\?", host):
            raise ValueError("give a store's keys and options as `filesystem`, not in its URI")
        if filesystem:
            raise ValueError(f"{place}: with a filesystem, give a path in it, such as bucket/songs")
        if root not in stores:
            opened, base = fs.FileSystem.from_uri(f"{root}/")
            stores[root] = Store(fs.SubTreeFileSystem(base, opened), f"{root}/")
        return stores[root], key

    return locate


def find_songs(sources: Iterable[str], filesystem: fs.FileSystem | None) -> list[Song]:
    """Each song once, by the command's rules, with the lyrics files that lie beside it."""
    keys_by_store: dict[Store, list[str]] = {}
    for store, key in map(locator(filesystem), sources):
        keys_by_store.setdefault(store, []).append(key)
    songs: dict[str, Song] = {}
    for store, keys in keys_by_store.items():
        is_alone = len(keys) == len(keys_by_store) == 1
        if is_alone and not _exists(store, keys[0]):
            raise FileNotFoundError(f"{store.prefix}{keys[0]}: there is no such file or folder")
        found, listing = _list(store, keys) if store.filesystem else (songs_in(keys, None), None)
        lyrics = lyrics_beside([key for key, _ in found], listing)
        for (key, failure), beside in zip(found, lyrics, strict=True):
            song = Song(store, key, beside, failure)
            songs.setdefault(song.name, song)
    return list(songs.values())


def _exists(store: Store, key: str) -> bool:
    return bool((store.filesystem or fs.LocalFileSystem()).get_file_info(key).type)


def _list(store: Store, keys: list[str]) -> tuple[list[tuple[str, str | None]], list[str]]:
    """The songs of some keys, and all the files in their folders."""
    filesystem = store.filesystem
    assert filesystem

    def files_in(folder: str, recursive: bool = False) -> list[str]:
        selector = fs.FileSelector(folder, allow_not_found=True, recursive=recursive)
        return [entry.path for entry in filesystem.get_file_info(selector) if entry.is_file]

    def neighbours(folder: str) -> list[str]:
        # A song may be readable in a folder that cannot be listed.
        with contextlib.suppress(OSError, ValueError):
            return files_in(folder)
        return []

    def songs_of(key: str) -> list[tuple[str, str | None]]:
        try:
            if key in files:
                return [(key, None)]
            if filesystem.get_file_info(key).type != fs.FileType.Directory:
                if posixpath.dirname(key) not in listed:
                    listed.add(posixpath.dirname(key))
                    files.update(neighbours(posixpath.dirname(key)))
                return [(key, None)]
            inside = files_in(key, recursive=True)
        except (OSError, ValueError) as error:
            return [(key, f"cannot be read: {error}")]
        files.update(inside)
        return songs_in([key], inside)

    # One request for each folder tells files from folders, and finds their lyrics.
    keys = [key.rstrip("/") for key in keys]
    listed = {posixpath.dirname(key) for key in keys if posixpath.splitext(key)[1]}
    with ThreadPoolExecutor(LISTING_THREADS) as pool:
        files = {file for listing in pool.map(neighbours, listed) for file in listing}
    return [song for key in keys for song in songs_of(key)], sorted(files)
