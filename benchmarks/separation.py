"""Times `moodnet separate` beside librosa's REPET-SIM on whole songs. See docs/separate.md."""

import argparse
import statistics
import subprocess
import tempfile
import time
from pathlib import Path

import librosa
import numpy as np
import soundfile
from numpy.typing import NDArray

ROOT = Path(__file__).resolve().parent.parent
MOODNET = ROOT / "target/release/moodnet"
RUNS = 3
# Line times are not exact, and a voice rings on.
MARGIN_SECONDS = 0.5
LONG_MINUTES = [10, 60]


def repet_sim(song: Path, folder: Path) -> float:
    """The settings of librosa's own example, in mono at 22.05 kHz. Returns the seconds taken."""
    start = time.perf_counter()
    samples, rate = librosa.load(song)
    magnitude, phase = librosa.magphase(librosa.stft(samples))
    width = int(librosa.time_to_frames(2, sr=rate))
    similar = librosa.decompose.nn_filter(
        magnitude, aggregate=np.median, metric="cosine", width=width
    )
    repeating = np.minimum(magnitude, similar)
    fresh = magnitude - repeating
    for name, own, other in [("voice", fresh, 10 * repeating), ("backing", repeating, 2 * fresh)]:
        stem = librosa.istft(librosa.util.softmask(own, other, power=2) * magnitude * phase)
        soundfile.write(folder / f"peer.{name}.wav", stem, rate, subtype="FLOAT")
    return time.perf_counter() - start


def separate(song: Path, folder: Path) -> tuple[float, float]:
    """The whole command's seconds and peak megabytes."""
    command = [str(MOODNET), "separate", str(song), "--out", str(folder), "--overwrite"]
    start = time.perf_counter()
    timed = ["/usr/bin/time", "--format", "%M", *command]
    output = subprocess.run(timed, check=True, capture_output=True, text=True)
    return time.perf_counter() - start, int(output.stderr.split()[-1]) / 1000


def contrast(stem: Path, lines: NDArray[np.float64]) -> float:
    """How many decibels louder a file is while lines are sung than between them."""
    samples, rate = soundfile.read(stem, always_2d=True)
    power, times = np.mean(samples**2, axis=1), np.arange(len(samples)) / rate

    def near_lines(margin: float) -> NDArray[np.bool_]:
        spans = [(times > start - margin) & (times < end + margin) for start, end in lines]
        return np.asarray(np.any(spans, axis=0))

    sung, between = power[near_lines(0)], power[~near_lines(MARGIN_SECONDS)]
    return float(10 * np.log10(sung.mean() / between.mean()))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("songs", type=Path, help="MP3 files, each with a NAME.lines.csv of times")
    songs = sorted(parser.parse_args().songs.glob("*.mp3"))
    subprocess.run(["cargo", "build", "--quiet", "--release"], cwd=ROOT, check=True)
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        # The first call loads and compiles librosa's code.
        repet_sim(ROOT / "examples/open-road.mp3", folder)
        for song in songs:
            ours, megabytes = map(
                statistics.median, zip(*(separate(song, folder) for _ in range(RUNS)), strict=True)
            )
            peer = repet_sim(song, folder)
            print(f"{song.name}: moodnet {ours:.2f} s and {megabytes:.0f} MB")
            print(f"  REPET-SIM {peer:.1f} s: {peer / ours:.1f} times as long")
            times = song.with_suffix(".lines.csv")
            lines = np.loadtxt(times, delimiter=",", skiprows=1, usecols=(0, 1))
            stems = [song, folder / f"{song.stem}.voice.wav", folder / "peer.voice.wav"]
            for title, stem in zip(["song", "moodnet", "REPET-SIM"], stems, strict=True):
                print(f"  sung against unsung, {title}: {contrast(stem, lines):+.1f} dB")
        for minutes in LONG_MINUTES:
            looped = ["ffmpeg", "-v", "error", "-y", "-stream_loop", "-1", "-i", str(songs[0])]
            options = ["-vn", "-c", "copy", "-t", str(60 * minutes), str(folder / "long.mp3")]
            subprocess.run([*looped, *options], check=True)
            seconds, megabytes = separate(folder / "long.mp3", folder)
            print(f"{minutes} minutes: {seconds:.1f} s and {megabytes:.0f} MB")


if __name__ == "__main__":
    main()
