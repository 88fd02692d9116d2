"""Measures a training run's peak memory on MIREX, ten times as many songs, and the paper's number."""

import argparse
import csv
import itertools
import subprocess
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
MOODNET = ROOT / "target/release/moodnet"
PAPERS_SONGS = 48_476


def make_songs(mirex: Path, folder: Path, copies: int) -> list[list[str]]:
    """Makes `copies` different songs of each clip, so that none shares cached features."""
    labels = (mirex / "clusters.txt").read_text().splitlines()
    rows = []
    for clip in sorted((mirex / "Audio").glob("*.opus")):
        pages, words = clip.read_bytes().split(b"OggS"), mirex / f"Lyrics/{clip.stem}.txt"
        for copy in range(copies):
            audio, lyrics = (folder / f"{clip.stem}-{copy}.{kind}" for kind in ["opus", "txt"])
            audio.write_bytes(b"OggS".join(pages[: len(pages) - copy]))
            if words.exists():
                lyrics.write_bytes(words.read_bytes() + b"\nand" + b" again" * (copy + 1))
            rows.append([audio.name, labels[int(clip.stem) - 1], audio.stem])
    return rows


def peak_megabytes(folder: Path, vectors: Path, width: float, epochs: int) -> float:
    command = ["/usr/bin/time", "--format", "%M", str(MOODNET), "train", "songs.csv"]
    command += ["--recipe", "moodnet-4", "--set", f"network.width={width}", "--cache", "cache"]
    command += ["--word-vectors", str(vectors), "--epochs", str(epochs), "--out", "model"]
    output = subprocess.run(command, cwd=folder, check=True, capture_output=True, text=True)
    return int(output.stderr.split()[-1]) / 1000


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder that holds mirex and glove")
    parser.add_argument("--width", type=float, default=0.25)
    arguments = parser.parse_args()
    subprocess.run(["cargo", "build", "--quiet", "--release"], cwd=ROOT, check=True)
    vectors = next((arguments.data / "glove").resolve().glob("glove*"))
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        few = make_songs(arguments.data / "mirex", folder, 1)
        many = make_songs(arguments.data / "mirex", folder, 10)
        # Songs repeat in the last list, which saves disk space and nothing in memory.
        most = list(itertools.islice(itertools.cycle(many), PAPERS_SONGS))
        for rows, epochs in [(few, 10), (many, 1), (most, 1)]:
            with (folder / "songs.csv").open("w", newline="") as file:
                csv.writer(file).writerows([["audio", "cluster", "artist"], *rows])
            peak = peak_megabytes(folder, vectors, arguments.width, epochs)
            print(f"{len(rows)} songs: {peak:.0f} MB at the peak", flush=True)


if __name__ == "__main__":
    main()
