"""Fuzzes the parsers with libFuzzer. It needs Linux on x86-64, and a C++ compiler.

An input that fails is kept in fuzz/target/found, and --input runs it again.
"""

import argparse
import json
import os
import re
import shutil
import struct
import subprocess
import sys
import tempfile
from pathlib import Path

FUZZ = Path(__file__).resolve().parent
CRATES = FUZZ.parent / "crates"
TARGET = "x86_64-unknown-linux-gnu"
COVERAGE = (
    "--cfg fuzzing -C passes=sancov-module -C llvm-args=-sanitizer-coverage-level=3 "
    "-C llvm-args=-sanitizer-coverage-inline-8bit-counters "
    "-C llvm-args=-sanitizer-coverage-pc-table -C llvm-args=-sanitizer-coverage-trace-compares"
)
LISTINGS = {
    "songs.csv": "Title\n\naudio;lyrics;artist;mood;tags;tempo;split\n"
    + "".join(
        f'{n % 2}.mp3;"la la, we sing {n}";"Brown, R{n}";{"ab"[n % 2]};x|y{n % 3};1.{n}00,5;train\n'
        for n in range(14)
    ),
    "songs.jsonl": '{"id": "ML1", "artist": "A", "title": "B", "mood": "sad", "lyrics": "we cry"}\n',
    "mirex/clusters.txt": "Cluster 1\nCluster 5\n",
    "mirex/categories.txt": "Fun\nFiery\n",
    "mirex/dataset info.csv": "Filename;Artist;Album;Title\n001.mp3;A;B;C;D\n",
    "4q/panda_dataset_taffc_annotations.csv": "Song,Quadrant\n001,Q1\n",
    "4q/panda_dataset_taffc_metadata.csv": "Song,Artist,Title,Quadrant,MoodsStr\n001,A,B,Q1,a; b\n",
    "deam/static_annotations_averaged_songs_1.csv": "song_id, valence_mean, arousal_mean\n1,3.1,7\n",
    "nju/Sad/Train/info.txt": "1:A:B:200\r",
    "lastfm/TRAAAAA128F0000001.json": '{"track_id": "TRAAAAA128F0000001", "artist": "A", '
    '"tags": [["fun", "100"], ["fiery", "3"]]}',
}
SONGS = ["0.mp3", "1.mp3", "mirex/Audio/001.mp3", "4q/Q1/001.mp3", "deam/1.mp3"]
SONGS += ["lastfm/TRAAAAA128F0000001.mp3", "nju/Sad/Train/sad_1.lrc", "nju/Happy/Train/happy_1.lrc"]


def header_of(model: Path) -> str:
    contents = model.read_bytes()
    table = json.loads(contents[8 : 8 + int.from_bytes(contents[:8], "little")])
    header = json.loads(table["__metadata__"]["moodnet"])
    return json.dumps({**header, "provenance": None})


def with_extremes(text: str) -> list[str]:
    """The text, and a copy for each extreme of each whole number: random changes seldom stay JSON."""
    numbers = re.finditer(r"(?<=[ \[])\d+(?=[,\]}])", text)
    extremes = [0, 1, 4096, 2**32 - 1, 2**63]
    return [
        text,
        *(f"{text[: at.start()]}{new}{text[at.end() :]}" for at in numbers for new in extremes),
    ]


def seeds() -> dict[str, list[str | bytes]]:
    audio = [file.read_bytes() for file in (CRATES / "moodnet-audio/tests/fixtures").iterdir()]
    models = (CRATES / "moodnet/tests/fixtures").glob("*.safetensors")
    return {
        "lyrics": [
            (FUZZ.parent / "examples/open-road.lrc").read_bytes(),
            "[offset:-500]\n[00:01.50][01:02]We <00:02.00>dance\n[00:01.50]我们跳舞\n[Chorus] (x2)",
            "1\n00:00:01,000 --> 00:00:02,500\n<i>We cry &amp; sing</i> all night long\n",
            "WEBVTT\n\n00:01.000 --> 00:02.000\nwe walk down the road\n\n3 Contributors\n12Embed",
        ],
        "cue": [
            (
                'REM DATE 1959\nPERFORMER "A"\nFILE "a.wav" WAVE\nTRACK 01 AUDIO\n'
                "INDEX 01 00:00:00\nTRACK 02 AUDIO\nTITLE B\nINDEX 01 01:02:03\n"
            )
        ],
        "tags": list(audio),
        "vectors": ["the 0.1 -2e3\nsun 1 2\n", b"1 2\nthe " + struct.pack("<2f", 1, 0.5)],
        "recipe": [file.read_bytes() for file in (CRATES / "moodnet/recipes").rglob("*.toml")],
        "dataset": [f"{place}\n{text}" for place, text in LISTINGS.items()],
        "model": [
            text for model in models for text in with_extremes(f"{model.name}\n{header_of(model)}")
        ],
        "audio": list(audio),
    }


def fuzz(parser: str, corpus: Path, seconds: int) -> bool:
    found = FUZZ / "target/found"
    found.mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory(dir="/dev/shm") as scratch:
        for place, text in {**dict.fromkeys(SONGS, "x"), **LISTINGS}.items():
            Path(scratch, place).parent.mkdir(parents=True, exist_ok=True)
            Path(scratch, place).write_text(text)
        shutil.copytree(CRATES / "moodnet/tests/fixtures", Path(scratch, "models"))
        limits = [f"-max_total_time={seconds}", "-timeout=10", "-rss_limit_mb=2048"]
        program = FUZZ / "target" / TARGET / "release/examples/parsers"
        done = subprocess.run(
            [program, corpus, *limits, "-max_len=40000", f"-artifact_prefix={found}/{parser}-"],
            # Without PATH there is no ffmpeg.
            env={"PARSER": parser, "SCRATCH": scratch, "PATH": "", "HF_HUB_OFFLINE": "1"},
            stderr=subprocess.PIPE,
            text=True,
            errors="replace",
            check=False,
        )
    lines = [line for line in done.stderr.splitlines() if not line.startswith('"')]
    ending = [line for line in lines if not line.startswith("#") or "DONE" in line]
    print(f"{parser}:", *ending[-14 if done.returncode else -2 :], sep="\n  ", flush=True)
    return done.returncode == 0


def main() -> None:
    all_seeds = seeds()
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=all_seeds, default=list(all_seeds))
    parser.add_argument("--seconds", type=int, default=300, help="for each parser")
    parser.add_argument("--input", type=Path, help="a file from fuzz/target/found")
    arguments = parser.parse_args()
    shutil.copy(FUZZ.parent / "Cargo.lock", FUZZ)
    build = ["cargo", "build", "--quiet", "--release", "--examples", "--target", TARGET]
    subprocess.run(build, cwd=FUZZ, env={**os.environ, "RUSTFLAGS": COVERAGE}, check=True)
    if arguments.input:
        sys.exit(not fuzz(arguments.input.name.split("-")[0], arguments.input, 0))
    outcomes = []
    for name in arguments.only:
        corpus = FUZZ / "target/corpus" / name
        corpus.mkdir(parents=True, exist_ok=True)
        for number, seed in enumerate(all_seeds[name]):
            (corpus / str(number)).write_bytes(seed.encode() if isinstance(seed, str) else seed)
        outcomes.append(fuzz(name, corpus, arguments.seconds))
    sys.exit(not all(outcomes))


if __name__ == "__main__":
    main()
