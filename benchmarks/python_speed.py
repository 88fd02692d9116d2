"""Times the installed Python package beside the command, librosa and Ray. See docs/speed.md."""

import argparse
import functools
import logging
import os
import statistics
import tempfile
import time
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import librosa
import numpy as np
import ray
from speed import CORES, EXAMPLE, MOODNET, make_songs, run

import moodnet
import moodnet.ray

ROUNDS = 5
RATE = 16_000
SAMPLES = {"flac": "s16", "ogg": "fltp", "wav": "s16"}


def seconds(jobs: Mapping[str, Callable[[], object]], rounds: int = ROUNDS) -> dict[str, float]:
    """Each job's median, after a round of warming up. The jobs take turns."""
    times: dict[str, list[float]] = {name: [] for name in jobs}
    for _ in range(1 + rounds):
        for name, job in jobs.items():
            start = time.perf_counter()
            job()
            times[name].append(time.perf_counter() - start)
    return {name: statistics.median(all_rounds[1:]) for name, all_rounds in times.items()}


def beside_command(title: str, folder: Path, scratch: Path) -> None:
    paths = moodnet.analyze_table(folder)["path"]

    def on_threads() -> None:
        with ThreadPoolExecutor(CORES) as pool:
            list(pool.map(moodnet.analyze, paths))

    found = seconds(
        {
            "command": lambda: run(MOODNET, "analyze", folder, "--out", scratch / "out.parquet"),
            "analyze_table": lambda: moodnet.analyze_table(folder),
            "analyze_files": lambda: moodnet.analyze_files(folder),
            "analyze on threads": on_threads,
        }
    )
    command = found.pop("command")
    shares = ", ".join(f"{name} {command / ours:.0%}" for name, ours in found.items())
    print(f"{title}, {len(paths)} files: the command {command:.2f} s; of its throughput, {shares}")


def librosa_spectrogram(song: Path) -> object:
    samples, rate = librosa.load(song, sr=12_000)
    mel = librosa.feature.melspectrogram(y=samples, sr=rate, n_fft=512, hop_length=256, n_mels=96)
    return librosa.power_to_db(mel, top_db=None)


def librosa_descriptors(song: Path) -> object:
    """Those that librosa has, on moodnet's frames, with each spectrogram computed once."""
    samples, _ = librosa.load(song, sr=RATE)
    short = np.abs(librosa.stft(samples, n_fft=512, hop_length=256))
    long = np.abs(librosa.stft(samples, n_fft=2048, hop_length=1024)) ** 2
    levels = librosa.power_to_db(librosa.feature.melspectrogram(S=short**2, sr=RATE, n_mels=48))
    centroid = librosa.feature.spectral_centroid(S=short, sr=RATE)
    chroma = librosa.feature.chroma_stft(S=long, sr=RATE, tuning=0)
    onsets = librosa.onset.onset_strength(S=levels, sr=RATE)
    series = [
        librosa.feature.mfcc(S=levels, n_mfcc=20),
        librosa.feature.zero_crossing_rate(samples, frame_length=512, hop_length=256),
        centroid,
        librosa.feature.spectral_bandwidth(S=short, sr=RATE, centroid=centroid),
        librosa.feature.spectral_rolloff(S=short, sr=RATE),
        librosa.feature.spectral_flatness(S=short),
        librosa.feature.rms(S=short, frame_length=512),
        chroma,
        librosa.feature.tonnetz(chroma=chroma),
        onsets[None],
    ]
    summaries = [summary(rows, axis=1) for rows in series for summary in (np.max, np.mean, np.std)]
    return np.concatenate([*summaries, librosa.autocorrelate(onsets, max_size=250)])


def beside_librosa(title: str, songs: Sequence[Path]) -> None:
    def each(function: Callable[[Path], object]) -> Callable[[], object]:
        return lambda: [function(song) for song in songs]

    for ours, theirs in [
        (moodnet.spectrogram, librosa_spectrogram),
        (moodnet.descriptors, librosa_descriptors),
    ]:
        alone = each(functools.partial(ours, jobs=1))
        found = seconds({"ours": each(ours), "alone": alone, "theirs": each(theirs)})
        own, single, peer = (1000 * time / len(songs) for time in found.values())
        print(
            f"{title}, {ours.__name__}: librosa {peer:.1f} ms; {own:.1f} ms, {peer / own:.2f} times "
            f"as fast; with one job {peer / single:.2f} times"
        )


def beside_ray(folder: Path, scratch: Path) -> None:
    # With this file, Ray does not ask the cloud's metadata address where it runs.
    (scratch / "ray_bootstrap_config.yaml").write_text("{}")
    os.environ["HOME"] = str(scratch)
    ray.init(address="local", num_cpus=2, include_dashboard=False, logging_level=logging.ERROR)

    def job(source: Path) -> Callable[[], object]:
        return lambda: moodnet.ray.analyze(source, tempfile.mkdtemp(dir=scratch), workers=2)

    # Enough for both workers to start, and next to no work.
    idle = scratch / "idle"
    idle.mkdir()
    for number in range(16):
        (idle / f"{number}.mp3").touch()
    found = seconds(
        {
            "command": lambda: run(MOODNET, "analyze", "-j2", folder, "-o", scratch / "o.parquet"),
            "ray": job(folder),
            "start": job(idle),
        }
    )
    print(
        f"Ray, two workers: {found['ray']:.2f} s, of which {found['start']:.2f} s is start-up; "
        f"the command {found['command']:.2f} s; "
        f"{found['command'] / (found['ray'] - found['start']):.0%} of its throughput, "
        f"and {found['command'] / found['ray']:.0%} with start-up"
    )


def main() -> None:
    parts = ["command", "librosa", "ray"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder of data sets")
    parser.add_argument("--only", nargs="+", choices=parts, default=parts)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        scratch, clips = Path(name), arguments.data / "4q"
        if "command" in arguments.only:
            (scratch / "songs").mkdir()
            make_songs(arguments.data, scratch / "songs")
            beside_command("MP3 songs", scratch / "songs", scratch)
            beside_command("Opus clips", clips / "Q1", scratch)
            beside_command("Lyrics", arguments.data / "mirex/Lyrics", scratch)
        if "librosa" in arguments.only:
            songs = sorted((arguments.data / "songs").glob("*.mp3"))
            beside_librosa("MP3 songs", songs)
            for ending, samples in SAMPLES.items():
                copies = [scratch / f"{song.stem}.{ending}" for song in songs]
                for song, copy in zip(songs, copies, strict=True):
                    run("ffmpeg", "-i", song, "-vn", "-sample_fmt", samples, copy)
                beside_librosa(f"The same as {ending}", copies)
            beside_librosa("An MP3 clip", [EXAMPLE.with_suffix(".mp3")])
            beside_librosa("Opus clips", sorted((clips / "Q2").iterdir())[:10])
        if "ray" in arguments.only:
            beside_ray(clips, scratch)


if __name__ == "__main__":
    main()
