"""Times every interface on unusual inputs, each beside a floor or a peer. See docs/speed.md."""

import argparse
import functools
import os
import shutil
import subprocess
import tempfile
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from speed import CORES, DECODE_ONLY, MOODNET, ROOT, make_songs, run

import moodnet

LIBRARY_EXAMPLE = ROOT / "target/release/examples/mood"
# ffmpeg's options before and after its input.
INPUTS = {
    "MP3, 166 s": ("song.mp3", "", "-c copy"),
    "FLAC at 192 kHz": ("song.flac", "", "-ar 192000 -sample_fmt s32"),
    "AAC": ("song.m4a", "", "-b:a 256k"),
    "Opus": ("song.opus", "", "-b:a 128k"),
    "MP3, 5 s": ("short.mp3", "-ss 60", "-t 5 -c copy"),
    "MP3, 2 hours": ("long.mp3", "-stream_loop -1", "-t 7200 -c copy"),
}
Job = Callable[[], object]


def best_of(rounds: int, jobs: Sequence[Job]) -> list[float]:
    """Each job's least time. The jobs take turns, so that a busy neighbour slows them alike."""

    def once(job: Job) -> float:
        start = time.perf_counter()
        job()
        return time.perf_counter() - start

    return [min(times) for times in zip(*(map(once, jobs) for _ in range(rounds)), strict=True)]


def command(*words: str | Path) -> Job:
    return functools.partial(run, *words)


def on_all_cores(program: Path, files: Sequence[Path]) -> Job:
    def job() -> None:
        with ThreadPoolExecutor(CORES) as pool:
            list(pool.map(lambda first: run(program, *files[first::CORES]), range(CORES)))

    return job


def row(title: str, floor: Job, jobs: Sequence[Job], rounds: int = 5) -> None:
    least, *times = best_of(rounds, [floor, *jobs])
    cells = (f"{1000 * own:,.0f} ms: {own / least:.2f}" for own in times)
    print("", title, f"{1000 * least:,.0f} ms", *cells, "", sep=" | ", flush=True)


def one_song(song: Path, scratch: Path) -> None:
    print("Input | Decoding alone | analyze | --jobs 1 | Rust | Python | Web API | features")
    serve: list[str | Path] = [MOODNET, "serve", "--port", "0", "--index", scratch / "empty.db"]
    with subprocess.Popen(serve, stdout=subprocess.PIPE, text=True) as server:
        try:
            address = next(iter(server.stdout or [])).strip().rstrip("/")
            for title, (name, before, after) in INPUTS.items():
                file = scratch / name
                run("ffmpeg", *before.split(), "-i", song, "-vn", *after.split(), file)
                jobs: list[Job] = [
                    command(MOODNET, "analyze", file),
                    command(MOODNET, "analyze", "--jobs", "1", file),
                    command(LIBRARY_EXAMPLE, file),
                    functools.partial(moodnet.analyze, file),
                    command("curl", "--fail", f"{address}/api/analyze", "-F", f"audio=@{file}"),
                    command(MOODNET, "features", file, "--out", scratch / "features"),
                ]
                row(title, command(DECODE_ONLY, file), jobs, 2 if "hours" in title else 5)
        finally:
            server.terminate()


def lyrics(data: Path, scratch: Path) -> None:
    texts = [file.read_text(errors="replace") for file in sorted((data / "mirex/Lyrics").iterdir())]
    for songs in [1, 60, 600]:
        file = scratch / "lyrics.txt"
        file.write_text("\n".join(texts[:songs]))
        jobs: list[Job] = [
            command(MOODNET, "analyze", file),
            functools.partial(moodnet.analyze, file),
        ]
        times = (f"{1000 * own:.1f} ms" for own in best_of(5, jobs))
        print(f"Lyrics of {file.stat().st_size:,} bytes, the command and Python:", *times)


def many_songs(folder: Path, scratch: Path, peers: Sequence[Path]) -> None:
    songs, index = sorted(folder.glob("*.mp3")), scratch / "library.db"

    def scan() -> None:
        index.unlink(missing_ok=True)
        run(MOODNET, "scan", folder, "--index", index)

    def tag() -> None:
        for action in ["--write", "--undo"]:
            run(MOODNET, "tag", action, "--index", index)

    def copy() -> None:
        for song in 2 * songs:
            with open(shutil.copyfile(song, scratch / "copy"), "rb") as file:
                os.fsync(file.fileno())

    analyze = command(MOODNET, "analyze", folder)
    row(
        f"{len(songs)} songs: decoding, analyze, scan",
        on_all_cores(DECODE_ONLY, songs),
        [analyze, scan],
    )
    row("Two synced copies, and tag --write with --undo", copy, [tag])
    for peer in peers:
        row(f"analyze, and {peer}", analyze, [on_all_cores(peer, songs)], 3)


def data_sets(data: Path, scratch: Path) -> None:
    """The larger sets list each clip again under other artists, so only learning grows."""
    clips = sorted((data / "4q").glob("Q?/*.opus"))
    for copies in [1, 10]:
        listing, cache = scratch / f"{copies}.csv", scratch / "cache"
        rows = (
            f"{clip.resolve()},{clip.parent.name},artist {number}"
            for number, clip in enumerate(copies * clips)
        )
        listing.write_text("\n".join(["audio,mood,artist", *rows]))
        train = command(MOODNET, "train", listing, "--cache", cache, "--out", scratch / "model")
        if copies == 1:
            row(
                "703 clips: analyze, and a first train",
                command(MOODNET, "analyze", *clips),
                [train],
                1,
            )
        evaluate = command(MOODNET, "evaluate", listing, "--cache", cache)
        times = (f"{own:.1f} s" for own in best_of(2, [train, evaluate]))
        print(f"{copies * len(clips)} rows from the cache, train and evaluate:", *times, flush=True)


def main() -> None:
    parts = ["song", "lyrics", "songs", "data"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder of data sets")
    parser.add_argument("--peer", type=Path, action="append", default=[], help="takes songs' paths")
    parser.add_argument("--only", nargs="+", choices=parts, default=parts)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        scratch, data = Path(name), arguments.data
        if "song" in arguments.only:
            one_song(min((data / "songs").glob("*.mp3")), scratch)
        if "lyrics" in arguments.only:
            lyrics(data, scratch)
        if "songs" in arguments.only:
            (scratch / "songs").mkdir()
            make_songs(data, scratch / "songs")
            many_songs(scratch / "songs", scratch, arguments.peer)
        if "data" in arguments.only:
            data_sets(data, scratch)


if __name__ == "__main__":
    main()
