import os
import shutil
import signal
import time
from concurrent.futures import ThreadPoolExecutor

import psutil
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from conftest import FIXTURES, SAD, SONG, command, tune, write_wav
from pyarrow import fs

ray = pytest.importorskip("ray")
from moodnet.ray import analyze


@pytest.fixture(autouse=True, scope="module")
def cluster(tmp_path_factory):
    """Its ffmpeg ends the worker that runs it on fatal.wv, as a crash in a decoder would."""
    ffmpeg = tmp_path_factory.mktemp("programs") / "ffmpeg"
    ffmpeg.write_text('#!/bin/sh\ncase "$*" in *fatal.wv*) kill -9 $PPID;; esac\nexit 1\n')
    ffmpeg.chmod(0o755)
    # With this file, Ray does not ask the cloud's metadata address where it runs.
    (ffmpeg.parent / "ray_bootstrap_config.yaml").write_text("{}")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("HOME", str(ffmpeg.parent))
        patch.setenv("PATH", str(ffmpeg.parent), prepend=os.pathsep)
        ray.init(
            address="local", num_cpus=2, include_dashboard=False, object_store_memory=200_000_000
        )
    yield
    ray.shutdown()


def rows(folder):
    return pq.read_table(folder).sort_by("path")


def expected_rows(music):
    file = command("analyze", music, "--format", "parquet", status=1)
    return pq.read_table(pa.BufferReader(file)).sort_by("path")


def test_a_folder_gives_the_commands_rows_and_a_rerun_adds_only_what_is_new(music, tmp_path):
    out = tmp_path / "out"
    assert analyze(music, out) == (5, 1, 0)
    assert rows(out).equals(expected_rows(music))
    assert analyze([music, music / "tune.flac"], out) == (0, 0, 6)

    shutil.copy(SONG, music / "b c/broken.mp3")
    (music / "empty.mp3").touch()
    assert analyze(music, out, retry_errors=True) == (1, 1, 5)
    assert rows(out).equals(expected_rows(music))

    with pytest.raises(ValueError, match="another model or other options"):
        analyze(music, out, lyrics=False)
    with pytest.raises(FileExistsError, match="holds other files"):
        analyze(music, music)
    with pytest.raises(FileNotFoundError, match="absent"):
        analyze(music / "absent", out)


def test_a_store_gives_the_same_rows_under_its_own_names(music, tmp_path):
    """A file:// address takes the path of any object store: it is listed, and songs are copied."""
    expected = expected_rows(music).to_pylist()
    for row in expected:
        row["path"] = f"file://{row['path']}"
        row["error"] = row["error"] and f"file://{row['error']}"
    analyze(f"file://{music}/", f"file://{tmp_path}/out")
    assert rows(tmp_path / "out").to_pylist() == expected

    store = fs.SubTreeFileSystem(str(music), fs.LocalFileSystem())
    assert analyze(["a/calm.wav", "a/absent.wav"], tmp_path / "two", filesystem=store) == (1, 1, 0)
    absent, calm = rows(tmp_path / "two").to_pylist()
    assert absent["error"].startswith("a/absent.wav: cannot be downloaded")
    assert calm == {**expected[0], "path": "a/calm.wav"}
    with pytest.raises(ValueError, match="not in its URI"):
        analyze("s3://key:secret@bucket/songs", tmp_path / "three")


def workers():
    children = psutil.Process().children(recursive=True)
    alive = [child for child in children if child.status() != psutil.STATUS_ZOMBIE]
    return [child for child in alive if "Map(Worker)" in " ".join(child.cmdline())]


def test_a_killed_worker_loses_and_doubles_no_row(tmp_path):
    song, out = write_wav(tmp_path / "song.wav", tune(seconds=30)), tmp_path / "out"
    names = [str(tmp_path / f"{number:03}.wav") for number in range(300)]
    for name in names:
        os.link(song, name)
    with ThreadPoolExecutor() as pool:
        job = pool.submit(analyze, names, out, workers=2)
        while not job.done() and not list(out.glob("part-*")):
            time.sleep(0.01)
        victims = workers()
        for victim in victims:
            victim.send_signal(signal.SIGKILL)
        assert len(pq.read_table(out)) < len(names)
        assert job.result(300) == (300, 0, 0)
    assert len(victims) >= 2
    assert rows(out)["path"].to_pylist() == names


def test_a_song_that_ends_every_worker_becomes_an_error_row(music, tmp_path):
    shutil.copy(FIXTURES / "tune.wv", music / "fatal.wv")
    assert analyze(music, tmp_path / "out") == (5, 2, 0)
    errors = {row["path"]: row["error"] for row in rows(tmp_path / "out").to_pylist()}
    assert len(errors) == 7
    assert "crashed or was killed" in errors[str(music / "fatal.wv")]
    assert not list((tmp_path / "out").glob(".*"))


def test_odd_names_each_get_their_own_row(tmp_path):
    folder, out = tmp_path / "songs", tmp_path / "out"
    write_wav(folder / os.fsdecode(b"caf\xe9.wav"), tune())
    with pytest.raises(ValueError, match="has 64 CPUs"):
        analyze(folder, out, cpus_per_worker=64, lyrics=False)
    assert analyze(folder, out) == (1, 0, 0)
    write_wav(folder / os.fsdecode(b"caf\xe8.wav"), tune())
    assert analyze(folder, out) == (1, 0, 1)

    for name in ["store/why?.wav", "store/bare/song"]:
        write_wav(tmp_path / name, tune()).with_suffix(".txt").write_text(SAD)
    analyze(
        [f"file://{tmp_path}/store/{name}" for name in ["why?.wav", "bare/song"]], tmp_path / "2"
    )
    assert rows(tmp_path / "2")["lyrics_source"].to_pylist() == ["song.txt", "song.txt"]
