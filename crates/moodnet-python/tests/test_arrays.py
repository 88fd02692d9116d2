import numpy as np
import pytest
from conftest import RATE, ROOT, SAD, SONG, command, tune

import moodnet


def test_features_are_the_commands(tmp_path):
    command("features", SONG, "--out", tmp_path)
    for audio in [SONG, SONG.read_bytes()]:
        assert np.array_equal(moodnet.spectrogram(audio), np.load(tmp_path / "open-road.mel.npy"))
        descriptors = moodnet.descriptors(audio)
        assert np.array_equal(descriptors, np.load(tmp_path / "open-road.descriptors.npy"))
    assert len(moodnet.DESCRIPTOR_NAMES) == len(descriptors)
    assert moodnet.spectrogram(np.zeros(349_440), sample_rate=12_000).shape == (96, 1366)
    with pytest.raises(ValueError, match="<samples>: it is silent"):
        moodnet.descriptors(np.zeros(5 * RATE), sample_rate=RATE)


def test_stems_are_the_commands(tmp_path):
    command("separate", SONG, "--out", tmp_path)
    voice, backing, _ = moodnet.separate(SONG)
    for stem, name in [(voice, "voice"), (backing, "backing")]:
        assert (tmp_path / f"open-road.{name}.wav").read_bytes().endswith(stem.T.tobytes())


def test_stems_add_up_to_the_array_in_its_own_layout():
    stereo = np.stack([tune(), tune(False)]) / 32_768
    for mix in [stereo, stereo.T, stereo[0], stereo[:1], stereo[:1].T]:
        voice, backing, rate = moodnet.separate(mix, sample_rate=RATE)
        assert (rate, voice.shape) == (RATE, mix.shape)
        assert np.abs(voice + backing - mix).max() < 1e-6


def test_embeddings_come_from_the_models_encoders(labelled):
    encoders = ROOT / "crates/moodnet-encoders/tests/fixtures"
    settings = {"encoders.audio": encoders / "whisper", "encoders.lyrics": encoders / "mpnet"}
    model = moodnet.train(labelled, recipe="large", settings=settings, labels="status")
    calm, other, wild = (
        moodnet.embeddings(tune(*song), sample_rate=RATE, model=model)
        for song in [(True, 90), (True, 91), (False, 92)]
    )
    assert calm["lyrics"] is None
    assert np.linalg.norm(calm["audio"] - other["audio"]) < np.linalg.norm(
        calm["audio"] - wild["audio"]
    )
    with pytest.raises(ValueError, match="no pretrained encoder"):
        moodnet.embeddings(lyrics=SAD, model="builtin")
