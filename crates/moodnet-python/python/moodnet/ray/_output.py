"""The folder of Parquet files. A part appears whole or not at all, and is the only record of its songs."""

import contextlib
import json
import posixpath
import uuid
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from pyarrow import fs

from moodnet.ray._stores import LISTING_THREADS, locator

# Readers of Parquet folders pass over names that start with "_" or ".".
SCHEMA = "_common_metadata"
UNFINISHED = ".unfinished-"


class Output:
    def __init__(self, place: str, filesystem: fs.FileSystem | None) -> None:
        store, folder = locator(filesystem)(place)
        self.name = store.prefix + folder
        self.filesystem = store.filesystem or fs.LocalFileSystem()
        self.folder = folder.rstrip("/")

    def open(self, empty_part: bytes) -> None:
        """Makes the folder, or checks that its rows are of the same model and options."""
        if self.folder:
            self.filesystem.create_dir(self.folder)
        self.tidy()
        names = self._names()
        has_rows = any(not name.startswith(".") for name in names if name != SCHEMA)
        if has_rows and SCHEMA in names:
            earlier = pq.read_metadata(self.path(SCHEMA), filesystem=self.filesystem).metadata
            wanted = pq.read_metadata(pa.BufferReader(empty_part)).metadata
            if earlier.get(b"moodnet") != wanted[b"moodnet"]:
                raise ValueError(
                    f"{self.name}: its rows are of another model or other options; "
                    "name another folder"
                )
        elif has_rows:
            raise FileExistsError(f"{self.name}: it holds other files; name an empty folder")
        else:
            self.write(SCHEMA, empty_part)

    def check_shared(self) -> None:
        if not self.filesystem.get_file_info(self.path(SCHEMA)).is_file:
            raise FileNotFoundError(f"{self.name}: every machine must have this same folder")

    def finished_songs(self, retry_errors: bool) -> set[str]:
        """The paths that have rows. With `retry_errors`, it first takes out the rows of errors."""

        def read(name: str) -> list[str]:
            try:
                with self.filesystem.open_input_file(self.path(name)) as file:
                    part = pq.ParquetFile(file)
                    rows = part.read(["path", "status"], use_threads=False)
                    is_good = pc.not_equal(rows["status"], "error")
                    if not retry_errors or pc.all(is_good).as_py():
                        return list(rows["path"].to_pylist())
                    rows = part.read().filter(is_good)
            except pa.ArrowInvalid as error:
                raise ValueError(
                    f"{self.name}/{name}: {error}; delete it, and its songs are analysed again"
                ) from error
            if rows:
                rewritten = pa.BufferOutputStream()
                pq.write_table(rows, rewritten)
                self.write(name, rewritten.getvalue().to_pybytes())
            else:
                self.filesystem.delete_file(self.path(name))
            return list(rows["path"].to_pylist())

        parts = [name for name in self._names() if name.endswith(".parquet") and name[0] != "."]
        with ThreadPoolExecutor(LISTING_THREADS) as pool:
            return {path for paths in pool.map(read, parts) for path in paths}

    def write(self, name: str, contents: bytes) -> None:
        unfinished = self.path(UNFINISHED + uuid.uuid4().hex)
        with self.filesystem.open_output_stream(unfinished) as file:
            file.write(contents)
        self.filesystem.move(unfinished, self.path(name))

    def tidy(self) -> None:
        """Deletes what killed workers left."""
        for name in self._names():
            if name.startswith(UNFINISHED):
                with contextlib.suppress(FileNotFoundError):
                    self.filesystem.delete_file(self.path(name))

    def _names(self) -> list[str]:
        entries = self.filesystem.get_file_info(fs.FileSelector(self.folder))
        return [entry.base_name for entry in entries]

    def path(self, name: str) -> str:
        return posixpath.join(self.folder, name)


class Attempts:
    """What the workers that took a batch before got to. It lies in the folder, and so outlives them."""

    def __init__(self, output: Output, part: str) -> None:
        self.output, self.name = output, f"{UNFINISHED}{part}.json"
        self.count = 1
        # The places in the batch of the songs that a worker did not get past.
        self.fatal: list[int] = []
        with (
            contextlib.suppress(FileNotFoundError),
            output.filesystem.open_input_stream(output.path(self.name)) as file,
        ):
            earlier, self.fatal = json.loads(file.read())
            self.count += earlier
        self._save(self.fatal)

    @contextlib.contextmanager
    def blaming(self, song: int) -> Iterator[None]:
        self._save([*self.fatal, song])
        yield
        self._save(self.fatal)

    def forget(self) -> None:
        self.output.filesystem.delete_file(self.output.path(self.name))

    def _save(self, fatal: list[int]) -> None:
        self.output.write(self.name, json.dumps([self.count, fatal]).encode())
