import os
import shutil
import subprocess
import sys

import pytest
from conftest import SONG

import moodnet

pytest.importorskip("beets")


def test_an_import_gets_moods_and_a_users_own_stay(tmp_path):
    (tmp_path / "config.yaml").write_text("plugins: moodnet\ndirectory: library\nlibrary: db\n")
    (tmp_path / "new").mkdir()
    for file in [SONG, SONG.with_suffix(".lrc")]:
        shutil.copy(file, tmp_path / "new")

    def beet(*arguments):
        environment = {**os.environ, "BEETSDIR": str(tmp_path)}
        line = [sys.executable, "-m", "beets", *arguments]
        done = subprocess.run(line, env=environment, capture_output=True, text=True, check=True)
        return (done.stdout + done.stderr).strip()

    beet("import", "--noautotag", str(tmp_path / "new"))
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
