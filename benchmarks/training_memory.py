"""Measures a training run's peak memory on MIREX and on ten times as many songs."""

import argparse
import csv
import subprocess
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
MOODNET = ROOT / "target/release/moodnet"
PAPERS_SONGS = 48_476


def make_songs(mirex: Path, folder: Path, copies: int) -> int:
    """Lists each clip `copies` times. Each copy is a different song, so none shares features."""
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
    with (folder / "songs.csv").open("w", newline="") as file:
        csv.writer(file).writerows([["audio", "cluster", "artist"], *rows])
    return len(rows)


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
    results = []
    with tempfile.TemporaryDirectory() as folder:
        # Both runs take the same number of steps.
        for copies, epochs in [(1, 10), (10, 1)]:
            songs = make_songs(arguments.data / "mirex", Path(folder), copies)
            peak = peak_megabytes(Path(folder), vectors, arguments.width, epochs)
            cache = sum(file.stat().st_size for file in Path(folder, "cache").glob("*/*")) / 1e6
            print(f"{songs} songs: {peak:.0f} MB at the peak, {cache:.0f} MB of cache", flush=True)
            results.append((songs, peak))
    (few, low), (many, high) = results
    projection = high + max(0, high - low) / (many - few) * (PAPERS_SONGS - many)
    print(f"{PAPERS_SONGS} songs, on the line through those: {projection:.0f} MB")


if __name__ == "__main__":
    main()
