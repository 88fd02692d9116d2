import logging
import pickle
import shutil

import pandas as pd
import pytest
from conftest import RATE, SONG, command, command_json, tune

import moodnet


@pytest.fixture(scope="module")
def model(labelled):
    return moodnet.train(labelled, settings={"fusion.input": "labels"}, folds=3, seed=7)


def test_a_trained_model_is_the_commands(model, labelled, tmp_path):
    options = ["--set", "fusion.input=labels", "--folds", 3, "--seed", 7]
    command("train", labelled, *options, "--out", tmp_path / "command")
    model.save(tmp_path / "python")
    assert (tmp_path / "python").read_bytes() == (tmp_path / "command").read_bytes()
    assert model.labels == {"status": ["calm", "wild"], "tempo": ["value"]}
    song = moodnet.analyze(tune(False, 99), sample_rate=RATE, model=model)
    assert song["labels"]["status"]["best"] == "wild"
    assert song["labels"]["tempo"]["scores"]["value"] == pytest.approx(181, abs=15)


def test_a_label_set_does_not_hide_a_column_of_its_name(model, labelled):
    [row] = pd.DataFrame(moodnet.analyze_table(labelled.with_name("0.wav"), model=model)).iloc
    assert (row["status"], row["status_2"]) == ("ok", "calm")


def test_saving_never_replaces_a_song(model, tmp_path):
    song = shutil.copy(SONG, tmp_path)
    with pytest.raises(ValueError, match="is not a model"):
        model.save(song)
    assert (tmp_path / SONG.name).read_bytes() == SONG.read_bytes()


def test_a_pickle_needs_no_file(model, tmp_path):
    model.save(tmp_path / "model")
    for original in [moodnet.Model(), moodnet.Model(tmp_path / "model", device="cpu")]:
        pickled = pickle.dumps(original)
        (tmp_path / "model").unlink(missing_ok=True)
        copy = pickle.loads(pickled)
        assert moodnet.analyze(SONG, model=copy) == moodnet.analyze(SONG, model=original)


def test_scores_are_the_commands(labelled, caplog):
    with caplog.at_level(logging.INFO, "moodnet"):
        found = moodnet.evaluate(labelled, recipe=["builtin", "audio-only"], labels=["status"])
    recipes = ["--recipe", "builtin", "--recipe", "audio-only"]
    assert found == command_json("evaluate", labelled, *recipes, "--label", "status")
    assert "24 songs" in caplog.text
    assert set(pd.json_normalize(found, "results", "name")["name"]) == {"builtin", "audio-only"}


def test_a_trained_model_is_scored_on_new_songs(labelled, tmp_path):
    header, *rows = labelled.read_text().splitlines()
    for name, part in [("old", rows[:16]), ("new", rows[16:])]:
        lines = [header, *(f"{labelled.parent}/{row}" for row in part)]
        (tmp_path / f"{name}.csv").write_text("\n".join(lines))
    model = moodnet.train(tmp_path / "old.csv", split="none", labels={"status": "one"})
    model.save(tmp_path / "model")
    found = moodnet.evaluate(tmp_path / "new.csv", model=tmp_path / "model")
    assert found == command_json("evaluate", tmp_path / "new.csv", "--model", tmp_path / "model")


def test_scoring_a_model_on_its_own_songs_is_a_warning(model, labelled):
    with pytest.warns(UserWarning, match="too high"):
        moodnet.evaluate(labelled, model=model)


def test_a_bad_data_set_among_others_is_a_warning(labelled):
    with pytest.warns(UserWarning, match="absent.csv"):
        assert moodnet.evaluate([labelled, "absent.csv"], labels="status")


@pytest.mark.parametrize(
    ("options", "error", "words"),
    [
        ({"recipe": "absent"}, ValueError, "absent"),
        ({"folds": 1}, ValueError, "from 2 to 100"),
        ({"split": "random"}, ValueError, "holdout"),
        ({"split": "none"}, ValueError, "nothing to score"),
        ({"settings": {"absent": 1}}, ValueError, "absent"),
        ({"labels": "absent"}, ValueError, "absent"),
        ({"model": "builtin", "folds": 3}, ValueError, "as it is"),
        ({"fold": 3}, TypeError, "fold"),
        ({"device": "cuda"}, RuntimeError, "cpu"),
    ],
)
def test_a_wrong_option_raises(labelled, options, error, words):
    with pytest.raises(error, match=words):
        moodnet.evaluate(labelled, **options)
