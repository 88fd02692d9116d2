"""Plans the batches, and runs them with Ray Data."""

import math
import os
import pickle
import uuid
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import ray
import ray.data
from pyarrow import fs

from moodnet._native import Model, Part
from moodnet.ray._output import Output
from moodnet.ray._stores import Song, find_songs
from moodnet.ray._worker import Worker

MAX_BATCH_SONGS = 1000
MIN_BATCH_SONGS = 8


class Summary(NamedTuple):
    """Numbers of songs."""

    analysed: int
    failed: int
    skipped: int


def analyze(
    sources: str | os.PathLike[str] | Iterable[str | os.PathLike[str]],
    out: str | os.PathLike[str],
    *,
    model: Model | str | os.PathLike[str] = "builtin",
    lyrics: bool = True,
    timeline: bool = False,
    workers: int | None = None,
    cpus_per_worker: int = 1,
    retry_errors: bool = False,
    filesystem: fs.FileSystem | None = None,
    out_filesystem: fs.FileSystem | None = None,
) -> Summary:
    """Analyses folders and files, on a shared disk or at URIs, into the Parquet folder `out`.

    Songs that have a row there are skipped; with `retry_errors`, not those whose row is an error.
    By default, every CPU of the cluster gets a worker.
    """
    if cpus_per_worker < 1 or (workers is not None and workers < 1):
        raise ValueError("workers and cpus_per_worker must be 1 or more")
    model = model if isinstance(model, Model) else Model(model, device="cpu")
    places = [sources] if isinstance(sources, str | os.PathLike) else sources
    songs = find_songs((os.fspath(place) for place in places), filesystem)
    output = Output(os.fspath(out), out_filesystem)
    output.open(Part(model, lyrics, timeline).take()[0])
    finished = output.finished_songs(retry_errors)
    due = [song for song in songs if song.name not in finished]
    skipped = len(songs) - len(due)
    if not due:
        return Summary(0, 0, skipped)

    if not ray.is_initialized():
        ray.init()
    machines = ray.nodes()  # type: ignore[no-untyped-call]
    sizes = [int(machine["Resources"].get("CPU", 0)) for machine in machines if machine["Alive"]]
    workers = workers or sum(cpus // cpus_per_worker for cpus in sizes)
    if not workers:
        raise ValueError(
            f"no machine of the cluster has {cpus_per_worker} CPUs; lower cpus_per_worker, "
            "or set workers if the cluster grows on demand"
        )
    on_disk = (song.key for song in due if not song.store.filesystem)
    witness = next(filter(os.path.isfile, on_disk), None)
    run = uuid.uuid4().hex[:12]
    batches = [
        {"part": f"part-{run}-{number:06}.parquet", "songs": pickle.dumps(batch)}
        for number, batch in enumerate(_batches(due, workers, cpus_per_worker))
    ]
    counts = ray.data.from_items(batches, override_num_blocks=len(batches)).map(
        Worker,
        fn_constructor_args=(model, lyrics, timeline, output, witness, cpus_per_worker),
        compute=ray.data.ActorPoolStrategy(
            min_size=1, max_size=min(workers, len(batches)), initial_size=min(workers, len(batches))
        ),
        num_cpus=cpus_per_worker,
    )
    failed = sum(row["failed"] for row in counts.iter_rows())
    output.tidy()
    return Summary(len(due) - failed, failed, skipped)


def _batches(songs: list[Song], workers: int, cpus: int) -> Iterator[list[Song]]:
    """Large ones first, for few files; ever smaller ones last, so that the workers end together."""
    start = 0
    while start < len(songs):
        share = math.ceil((len(songs) - start) / (6 * workers))
        size = min(max(share, MIN_BATCH_SONGS * cpus), MAX_BATCH_SONGS)
        yield songs[start : start + size]
        start += size
