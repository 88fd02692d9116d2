"""Times `moodnet analyze` beside Essentia and beside decoding alone. See docs/speed.md."""

import argparse
import os
import resource
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).resolve().parent.parent
MOODNET = ROOT / "target/release/moodnet"
DECODE_ONLY = ROOT / "target/release/examples/decode_only"
EXAMPLE = ROOT / "examples/open-road"
CORES = len(os.sched_getaffinity(0))
SONG_COUNT = 24
CLIPS_PER_SONG = 7
MP3_QUALITIES = [("-b:a", "128k"), ("-b:a", "192k"), ("-q:a", "2"), ("-b:a", "320k")]
ROUNDS = 5
LARGE_ROUNDS = 3


class Timing(NamedTuple):
    wall: float
    cpu: float


def run(*command: str | Path) -> str:
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout


def timed(*command: str | Path) -> Timing:
    def children_cpu() -> float:
        usage = resource.getrusage(resource.RUSAGE_CHILDREN)
        return usage.ru_utime + usage.ru_stime

    wall, cpu = time.perf_counter(), children_cpu()
    run(*command)
    return Timing(time.perf_counter() - wall, children_cpu() - cpu)


def median(timings: Sequence[Timing]) -> Timing:
    return Timing(*(statistics.median(column) for column in zip(*timings, strict=True)))


def make_songs(data: Path, folder: Path) -> None:
    """Copies the whole songs, and joins clips into more of them, each with English lyrics."""
    for song in (data / "songs").glob("*.*"):
        shutil.copyfile(song, folder / song.name)
    clips = sorted((data / "mirex/Audio").iterdir())
    lyrics = sorted((data / "mirex/Lyrics").iterdir())
    for index in range(SONG_COUNT - len(list(folder.glob("*.mp3")))):
        inputs = [word for clip in clips[index::100][:CLIPS_PER_SONG] for word in ("-i", clip)]
        # The clips are mono. Widening gives the encoder two real channels.
        graph = f"concat=n={CLIPS_PER_SONG}:v=0:a=1,pan=stereo|c0=c0|c1=c0,stereowiden"
        quality = MP3_QUALITIES[index % len(MP3_QUALITIES)]
        song = folder / f"joined-{index}.mp3"
        run("ffmpeg", *inputs, "-filter_complex", graph, "-ar", "44100", *quality, song)
        shutil.copyfile(lyrics[index], song.with_suffix(".txt"))


def essentia_seconds(graph: Path, songs: Sequence[Path], processes: int) -> float:
    threads = str(CORES // processes)
    environment = {**os.environ, "TF_NUM_INTRAOP_THREADS": threads, "OMP_NUM_THREADS": threads}
    peers = [
        subprocess.Popen(
            [sys.executable, ROOT / "benchmarks/essentia_peer.py", graph, *songs[first::processes]],
            env=environment,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
        )
        for first in range(processes)
    ]
    return max(float(peer.communicate()[0]) for peer in peers)


def beside_decoding(name: str, songs: Sequence[Path]) -> Timing:
    rounds = [
        (timed(MOODNET, "analyze", "--format", "json", *songs), timed(DECODE_ONLY, *songs))
        for _ in range(ROUNDS)
    ]
    ours, floor = (median(timings) for timings in zip(*rounds, strict=True))
    print(
        f"{name}, {len(songs)} songs: {ours.wall:.2f} s on {CORES} cores; CPU {ours.cpu:.2f} s, "
        f"{ours.cpu / floor.cpu:.2f} times decoding alone ({floor.cpu:.2f} s)"
    )
    return ours


def seconds_and_megabytes(*arguments: str | Path) -> tuple[float, float]:
    """The time and peak memory of one `moodnet analyze`."""
    with tempfile.NamedTemporaryFile("r") as report:
        run("time", "-f", "%e %M", "-o", report.name, MOODNET, "analyze", *arguments)
        seconds, kibibytes = map(float, report.read().split())
    return seconds, kibibytes * 1024 / 1e6


def large_seconds(songs: Sequence[Path]) -> float:
    run(MOODNET, "models", "fetch", "large")
    rounds = [seconds_and_megabytes("--model", "large", *songs) for _ in range(LARGE_ROUNDS)]
    seconds, megabytes = sorted(rounds)[LARGE_ROUNDS // 2]
    print(f"large, {len(songs)} songs: {seconds:.1f} s, {megabytes:.0f} MB")
    return seconds


def start_up() -> None:
    for model, rounds in (("builtin", 21), ("large", LARGE_ROUNDS)):
        for path in (EXAMPLE.with_suffix(".lrc"), EXAMPLE.with_suffix(".mp3")):
            timings = [timed(MOODNET, "analyze", "--model", model, path) for _ in range(rounds)]
            print(f"{model}, {path.name}, start to finish: {1000 * median(timings).wall:.0f} ms")


def two_hours(song: Path, scratch: Path) -> None:
    mix = scratch / f"mix{song.suffix}"
    run("ffmpeg", "-stream_loop", "-1", "-i", song, "-vn", "-t", "7200", "-c", "copy", mix)
    for model in ("builtin", "large"):
        seconds, megabytes = seconds_and_megabytes("--model", model, "--timeline", mix)
        print(f"{model}, a 2-hour file with its timeline: {seconds} s, {megabytes:.0f} MB")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder of data sets")
    parser.add_argument("--songs", type=Path, help="time this folder's MP3 files instead")
    arguments = parser.parse_args()
    manifest = ("--manifest-path", ROOT / "Cargo.toml")
    run("cargo", "build", *manifest, "--release", "--bin", "moodnet", "--example", "decode_only")

    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        if not arguments.songs:
            make_songs(arguments.data, scratch)
        songs = sorted((arguments.songs or scratch).glob("*.mp3"))
        builtin, large = beside_decoding("MP3", songs).wall, large_seconds(songs)
        graph = next((arguments.data / "essentia").glob("*.pb"))
        for processes in sorted({1, CORES}):
            seconds = essentia_seconds(graph, songs, processes)
            print(
                f"Essentia in {processes} process(es): {seconds:.1f} s, "
                f"{seconds / builtin:.1f} times builtin's and {seconds / large:.2f} times large's"
            )

        for suffix in (".flac", ".m4a", ".ogg"):
            copies = [scratch / f"copy-{index}{suffix}" for index in range(4)]
            for song, copy in zip(songs, copies, strict=False):
                run("ffmpeg", "-i", song, "-vn", copy)
            beside_decoding(suffix, copies)
        start_up()
        two_hours(songs[0], scratch)


if __name__ == "__main__":
    main()
