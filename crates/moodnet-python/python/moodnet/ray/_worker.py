"""Turns batches of songs into parts."""

import pickle
import posixpath
import re
import shutil
import tempfile
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

from moodnet._native import Model, Part
from moodnet.ray._output import Attempts, Output
from moodnet.ray._stores import Song

# These download the next songs while the others analyse.
DOWNLOAD_THREADS = 4
# After this many lost workers, a batch is taken to hold a song that ends them.
PLAIN_ATTEMPTS = 2


class Worker:
    def __init__(
        self,
        model: Model,
        lyrics: bool,
        timeline: bool,
        output: Output,
        witness: str | None,
        cpus: int,
    ) -> None:
        """`witness` is a song on the disk that the job's own machine has."""
        self.witness = witness
        self.part = Part(model, lyrics, timeline)
        self.lyrics = lyrics
        self.output = output
        self.cpus = cpus
        self.cores = threading.Semaphore(cpus)
        self.is_ready = False

    def __call__(self, row: dict[str, Any]) -> dict[str, int]:
        """Ray gives a killed worker's batch to another, whose part then takes the same name."""
        # Ray would restart a worker without end if its constructor raised.
        if not self.is_ready:
            self.output.check_shared()
            if self.witness and not Path(self.witness).parent.is_dir():
                raise FileNotFoundError(f"{self.witness}: every machine must have the same songs")
            self.part.fetch_encoders()
            self.is_ready = True
        songs: list[Song] = pickle.loads(row["songs"])
        attempts = Attempts(self.output, row["part"])
        if attempts.count <= PLAIN_ATTEMPTS:
            is_remote = any(song.store.filesystem for song in songs)
            with ThreadPoolExecutor(self.cpus + DOWNLOAD_THREADS * is_remote) as pool:
                list(pool.map(self._add, songs))
        else:
            self._add_singly(songs, attempts)
        contents, failed = self.part.take()
        self.output.write(row["part"], contents)
        attempts.forget()
        return {"failed": failed}

    def _add_singly(self, songs: list[Song], attempts: Attempts) -> None:
        """Finds the song that ends its workers, which Ray would hand out again without end."""
        for number, song in enumerate(songs):
            if number in attempts.fatal:
                self.part.add_failure(song.name, "the worker that read it crashed or was killed")
            else:
                with attempts.blaming(number):
                    self._add(song)

    def _add(self, song: Song) -> None:
        filesystem = song.store.filesystem
        if song.failure:
            return self.part.add_failure(song.name, song.failure)
        if filesystem is None:
            return self._analyze(song.name, song.key, song.lyrics)
        with tempfile.TemporaryDirectory(prefix="moodnet-") as folder:
            copies = []
            try:
                keys = [song.key, *song.lyrics * self.lyrics]
                for key, name in zip(keys, _file_names(keys), strict=True):
                    copy = Path(folder, name)
                    with (
                        filesystem.open_input_stream(key, compression=None) as source,
                        copy.open("wb") as target,
                    ):
                        shutil.copyfileobj(source, target, 8 << 20)
                    copies.append(str(copy))
            except (OSError, ValueError) as error:
                return self.part.add_failure(song.name, f"cannot be downloaded: {error}")
            self._analyze(song.name, copies[0], copies[1:])

    def _analyze(self, name: str, path: str, lyrics: list[str]) -> None:
        with self.cores:
            self.part.add_song(name, path, lyrics)


def _file_names(keys: list[str]) -> list[str]:
    """Their own, which a row gives for its lyrics, unless some disk could not hold one."""
    names = [posixpath.basename(key) for key in keys]
    if all(re.fullmatch(r'[^\\:*?"<>|]+', name) and len(name.encode()) < 250 for name in names):
        return names
    extensions = (re.search(r"(\.\w{1,4})?$", name) for name in names)
    return [f"song{extension[0] if extension else ''}" for extension in extensions]
