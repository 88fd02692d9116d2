import io
import tempfile

import numpy as np
import pandas as pd
import pyarrow.parquet as pq
import pytest
from conftest import RATE, SAD, SONG, command, command_json, tune, write_wav

import moodnet


def test_a_path_and_its_bytes_give_the_commands_result():
    [expected] = command_json("analyze", SONG, "--timeline")
    assert moodnet.analyze(SONG, timeline=True) == expected
    lyrics = SONG.with_suffix(".lrc")
    for contents in [SONG.read_bytes(), memoryview(SONG.read_bytes())]:
        found = moodnet.analyze(contents, lyrics=lyrics, timeline=True)
        assert found == {**expected, "path": "<bytes>"}
    assert moodnet.analyze(SONG, lyrics=lyrics.read_text("utf8"))["labels"] == expected["labels"]
    assert [moodnet.analyze(SONG, lyrics=False)] == command_json("analyze", SONG, "--no-lyrics")


def test_lyrics_alone(tmp_path):
    (tmp_path / "words").write_text(SAD)
    from_text = moodnet.analyze(lyrics=SAD)
    assert from_text["labels"]["mood"]["best"] == "sad"
    assert moodnet.analyze(lyrics=tmp_path / "words")["labels"] == from_text["labels"]


def test_bytes_take_no_lyrics_from_the_temporary_folder_and_leave_nothing(tmp_path, monkeypatch):
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    monkeypatch.setattr(tempfile, "tempdir", None)
    (tmp_path / "audio.txt").write_text(SAD)
    assert moodnet.analyze(SONG.read_bytes())["lyrics"] is None
    assert [file.name for file in tmp_path.iterdir()] == ["audio.txt"]


@pytest.mark.parametrize("seed", range(8))
def test_an_array_in_any_layout_gives_its_files_scores(tmp_path, seed):
    random = np.random.default_rng(seed)
    rate = int(random.choice([8000, 16_000, 22_050, 44_100]))
    left, right = (tune(seed % 2 == 0, seed, 12) // share for share in (1, 2))
    samples = np.stack([left, right], axis=1) if seed % 4 else left
    expected = moodnet.analyze(write_wav(tmp_path / "song.wav", samples, rate))
    floats = samples / 32_768
    for array in [
        samples,
        samples.T.copy(),
        samples.astype(np.int32) << 16,
        floats.astype(">f4").T,
        np.repeat(floats, 2, axis=0)[::2],
        floats.tolist(),
    ]:
        found = moodnet.analyze(array, sample_rate=rate)
        assert found["duration"] == expected["duration"]
        scores = [song["labels"]["mood"]["scores"] for song in (found, expected)]
        assert scores[0] == pytest.approx(scores[1], abs=1e-4)


@pytest.mark.parametrize(
    ("array", "status"),
    [(np.zeros(0), "too-short"), (tune()[:RATE], "too-short"), (np.full(99_000, np.nan), "silent")],
)
def test_an_array_without_music_has_a_status(array, status):
    assert moodnet.analyze(array, sample_rate=RATE)["status"] == status


@pytest.mark.parametrize(
    ("arguments", "error", "words"),
    [
        ({"audio": "absent.mp3"}, FileNotFoundError, "absent.mp3"),
        ({"audio": SONG, "lyrics": SONG.with_name("absent.txt")}, FileNotFoundError, "absent.txt"),
        ({"audio": SONG, "model": "absent"}, FileNotFoundError, "no such model"),
        ({"audio": SONG, "model": SONG}, ValueError, "not a moodnet model"),
        ({"audio": SONG, "model": "large"}, OSError, "HF_HUB_OFFLINE"),
        ({"audio": b"not a song"}, ValueError, "<bytes>: not an audio file"),
        ({"audio": SONG, "lyrics": "song.lrc"}, ValueError, "pathlib.Path"),
        ({"audio": SONG, "sample_rate": RATE}, ValueError, "goes with an array"),
        ({"audio": SONG, "jobs": 0}, ValueError, "jobs"),
        ({"audio": tune()}, TypeError, "sample_rate"),
        ({"audio": tune(), "sample_rate": 16}, ValueError, "outside the limits"),
        ({"audio": [1, 2, 3], "sample_rate": RATE}, TypeError, "int64"),
        ({"audio": np.zeros((96, 1366)), "sample_rate": RATE}, ValueError, "shape"),
        ({"lyrics": "Die Sonne scheint, und wir tanzen die ganze Nacht"}, ValueError, "German"),
        ({}, ValueError, "audio, lyrics or both"),
    ],
)
def test_a_mistake_raises_an_ordinary_exception(arguments, error, words):
    with pytest.raises(error, match=words):
        moodnet.analyze(**arguments)


def test_a_batch_goes_on_past_a_bad_file_and_reports_each_step(music):
    steps = []
    found = moodnet.analyze_files(music, progress=lambda *step: steps.append(step))
    assert found == command_json("analyze", music, status=1)
    assert steps == [("Analysing", done, 6) for done in range(1, 7)]
    assert moodnet.analyze_files(song["path"] for song in found) == found


@pytest.mark.parametrize("timeline", [False, True])
def test_a_data_frame_is_the_commands_parquet_and_csv(music, tmp_path, timeline):
    options = ["analyze", music, *["--timeline"] * timeline]
    command(*options, "--out", tmp_path / "moods.parquet", status=1)
    written = pd.read_parquet(tmp_path / "moods.parquet")
    table = pd.DataFrame(moodnet.analyze_table(music, timeline=timeline))
    pd.testing.assert_frame_equal(table, written)
    text = pd.read_csv(io.BytesIO(command(*options, "--format", "csv", status=1)))
    pd.testing.assert_frame_equal(text, written, check_dtype=False, atol=1e-3)
    piped = command(*options, "--format", "parquet", status=1)
    assert piped == (tmp_path / "moods.parquet").read_bytes()


def test_parquet_keeps_every_row_across_row_groups(tmp_path):
    (tmp_path / "songs").mkdir()
    names = [str(tmp_path / f"songs/{number:05}.mp3") for number in range(12_000)]
    for name in names:
        open(name, "w").close()
    command("analyze", tmp_path / "songs", "--out", tmp_path / "moods.parquet", status=1)
    file = pq.ParquetFile(tmp_path / "moods.parquet")
    assert file.num_row_groups > 1
    assert file.read(["path"])["path"].to_pylist() == names


def test_parquet_replaces_only_parquet(music):
    before = (music / "tune.flac").read_bytes()
    command("analyze", SONG, "--out", music / "tune.flac", status=1)
    assert (music / "tune.flac").read_bytes() == before
    command("analyze", SONG, "--out", music / "moods.csv", status=2)
    for _ in range(2):
        command("analyze", SONG, "--out", music / "moods.parquet")
    command("analyze", music / "absent", "--out", music / "moods.parquet", status=1)
    assert pd.read_parquet(music / "moods.parquet")["status"].tolist() == ["ok"]
