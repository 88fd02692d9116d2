import json
import shutil
import subprocess
import sys
import wave
from pathlib import Path

import numpy as np
import pytest

ROOT = Path(__file__).resolve().parents[3]
SONG = ROOT / "examples/open-road.mp3"
FIXTURES = ROOT / "crates/moodnet-audio/tests/fixtures"
COMMAND = [sys.executable, "-m", "moodnet"]
SAD = "Cold rain on the grave, and I cry alone with my sorrow"
RATE = 16_000


def command(*arguments, status=0):
    done = subprocess.run([*COMMAND, *map(str, arguments)], capture_output=True, check=False)
    assert done.returncode == status, done.stderr.decode()
    return done.stdout


def command_json(*arguments, status=0):
    lines = command(*arguments, "--format", "json", status=status).splitlines()
    return [json.loads(line) for line in lines]


def tune(is_calm=True, seed=0, seconds=5):
    """A soft chord or beats of noise, as 16-bit samples."""
    random, time = np.random.default_rng(seed), np.arange(seconds * RATE) / RATE
    pitch = random.uniform(200, 300)
    chord = sum(np.sin(2 * np.pi * pitch * ratio * time) for ratio in (1, 1.25, 1.5)) / 6
    beats = random.uniform(-0.5, 0.5, len(time)) * (0.1 + (time * 3 % 1 < 0.3))
    return (30_000 * (chord if is_calm else beats)).astype(np.int16)


def write_wav(path, samples, rate=RATE):
    path.parent.mkdir(parents=True, exist_ok=True)
    with wave.open(str(path), "wb") as file:
        file.setparams((1 if samples.ndim == 1 else samples.shape[1], 2, rate, 0, "NONE", ""))
        file.writeframes(samples.tobytes())
    return path


@pytest.fixture(autouse=True, scope="session")
def private_folders(tmp_path_factory):
    folder = tmp_path_factory.mktemp("home")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("MOODNET_CACHE", str(folder / "cache"))
        patch.setenv("HF_HUB_CACHE", str(folder / "hub"))
        patch.setenv("HF_HUB_OFFLINE", "1")
        patch.setenv("CUDA_VISIBLE_DEVICES", "")
        patch.setenv("RAY_USAGE_STATS_ENABLED", "0")
        yield


@pytest.fixture
def music(tmp_path):
    """Six inputs: one with lyrics, one silent, one broken, and three that are passed over."""
    folder = tmp_path / "music"
    write_wav(folder / "a/calm.wav", tune())
    (folder / "a/CALM.en.txt").write_text(SAD)
    write_wav(folder / "a/silent.wav", tune() * 0)
    write_wav(folder / "b c/=wild #1 é%20.wav", tune(False))
    (folder / "b c/broken.mp3").write_text("not a song")
    shutil.copy(SONG, folder)
    shutil.copy(SONG.with_suffix(".lrc"), folder)
    shutil.copy(FIXTURES / "tune.flac", folder)
    for name in ["._calm.wav", "@eaDir/calm.wav", "cover.jpg"]:
        write_wav(folder / "a" / name, tune())
    return folder


@pytest.fixture(scope="session")
def labelled(tmp_path_factory):
    """A CSV file whose label column has the name of one of the results' own columns."""
    folder = tmp_path_factory.mktemp("labelled")
    rows = ["audio,artist,status,tempo"]
    for number in range(24):
        is_calm = number % 2 == 0
        write_wav(folder / f"{number}.wav", tune(is_calm, number))
        label, tempo = ("calm", 60) if is_calm else ("wild", 180)
        rows.append(f"{number}.wav,artist {number},{label},{tempo + number / 10}")
    (folder / "songs.csv").write_text("\n".join(rows))
    return folder / "songs.csv"
