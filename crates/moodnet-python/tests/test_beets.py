import os
import shutil
import subprocess
import sys

import pytest
from conftest import SONG

import moodnet

pytest.importorskip("beets")


@pytest.fixture
def beet(tmp_path):
    (tmp_path / "new").mkdir()
    for file in [SONG, SONG.with_suffix(".lrc")]:
        shutil.copy(file, tmp_path / "new")

    def run(*arguments, model="builtin", status=0):
        settings = f"plugins: moodnet\ndirectory: library\nlibrary: db\nmoodnet:\n  model: {model}"
        (tmp_path / "config.yaml").write_text(settings)
        environment = {**os.environ, "BEETSDIR": str(tmp_path)}
        line = [sys.executable, "-m", "beets", *map(str, arguments)]
        done = subprocess.run(line, env=environment, capture_output=True, text=True, check=False)
        assert done.returncode == status, done.stderr
        return (done.stdout + done.stderr).strip()

    return run


def test_a_missing_model_imports_nothing_and_a_users_numbers_have_ranges(beet, labelled, tmp_path):
    assert "no such model" in beet("import", "-A", tmp_path / "new", model="mine", status=1)
    assert beet("list", model="mine") == ""
    moodnet.train(labelled, split="none").save(tmp_path / "mine")
    beet("import", "-A", tmp_path / "new", model="mine")
    assert beet("list", "-f", "$mood_status", "mood_tempo:0..999", model="mine") in ["calm", "wild"]


def test_an_import_gets_moods_and_a_users_own_stay(beet, tmp_path):
    beet("import", "--noautotag", tmp_path / "new")
    song = moodnet.analyze(SONG)
    mood, cluster = (song["labels"][name]["best"] for name in ["mood", "cluster"])
    around = f"mood_valence:{song['valence'] - 0.001}..{song['valence'] + 0.001}"
    assert beet("list", "-f", "$mood $mood_cluster", around) == f"{mood} {cluster}"

    beet("modify", "--yes", "--nowrite", "mood=mine")
    beet("moodnet")
    assert beet("list", "-f", "$mood") == "mine"
    beet("moodnet", "--force")
    assert beet("list", "-f", "$mood") in moodnet.Model().labels["mood"]

    [copy] = (tmp_path / "library").rglob("*.mp3")
    assert copy.read_bytes() == SONG.read_bytes()
    copy.write_text("not a song")
    assert "not an audio file" in beet("moodnet", "--force")
