"""Writes librosa's values for a test signal that the Rust tests build the same way."""

import json
from pathlib import Path

import librosa
import numpy as np
from numpy.typing import NDArray

RATE = 16_000
OUTPUT = Path(__file__).parent.parent / "crates/moodnet-audio/tests/reference/librosa.json"


def signal() -> NDArray[np.float32]:
    """A chirp, a chord and a burst of noise."""
    state, noise = 1, []
    for _ in range(6144):
        state = (state * 1_664_525 + 1_013_904_223) % 2**32
        noise.append(state / 2**31 - 1)
    time = np.arange(len(noise)) / RATE
    chirp = 0.3 * np.sin(2 * np.pi * (100 + 9000 * time) * time)
    chord = sum(0.15 * np.sin(2 * np.pi * hz * time) for hz in (261.63, 329.63, 392.0))
    return np.asarray(chirp + chord + 0.2 * np.exp(-12 * time) * noise, dtype=np.float32)


def clip(samples: NDArray[np.float32]) -> dict[str, NDArray[np.float32]]:
    """Chen and Li's descriptors and spectrogram."""
    magnitude = np.abs(librosa.stft(samples, n_fft=1024, hop_length=625, center=False))
    mel = librosa.feature.melspectrogram(S=magnitude**2, sr=RATE, n_mels=128, fmax=7400)
    levels = librosa.power_to_db(mel, amin=10**-4.5, top_db=None)
    low, hz = magnitude[:474], librosa.fft_frequencies(sr=RATE, n_fft=1024)[:474]
    shares = low / low.sum(axis=0)
    series = np.vstack(
        [
            librosa.feature.mfcc(S=levels, n_mfcc=20),
            librosa.feature.zero_crossing_rate(
                samples, frame_length=1024, hop_length=625, center=False
            ),
            librosa.feature.spectral_centroid(S=low, freq=hz) / 1000,
            librosa.feature.spectral_bandwidth(S=low, freq=hz) / 1000,
            librosa.feature.spectral_rolloff(S=low, freq=hz) / 1000,
            np.linalg.norm(np.diff(shares, axis=1, prepend=shares[:, :1]), axis=0),
            librosa.feature.chroma_stft(S=magnitude**2, sr=RATE, tuning=0),
        ]
    )
    statistics = np.column_stack([series.max(axis=1), series.mean(axis=1), series.var(axis=1)])
    return {"clip_descriptors": np.arcsinh(statistics), "clip_levels": levels.T}


def main() -> None:
    samples = signal()
    magnitude = np.abs(librosa.stft(samples, n_fft=512, hop_length=256, center=False))
    long_power = np.abs(librosa.stft(samples, n_fft=2048, hop_length=1024, center=False)) ** 2

    def log_mel(rate: int, bands: int, low_hz: float, high_hz: float) -> NDArray[np.float32]:
        mel = librosa.feature.melspectrogram(
            S=magnitude**2, sr=rate, n_mels=bands, fmin=low_hz, fmax=high_hz
        )
        return np.asarray(librosa.power_to_db(mel, top_db=None), dtype=np.float32)

    shares = magnitude / magnitude.sum(axis=0)
    centred = librosa.feature.melspectrogram(
        y=samples[:3000], sr=12_000, n_fft=512, hop_length=256, n_mels=96
    )
    values = {
        **clip(samples),
        "spectrogram": librosa.power_to_db(centred, top_db=None),
        "log_mel": log_mel(RATE, 48, 30, 7400),
        "log_mel_96": log_mel(12_000, 96, 0, 6000),
        "mfcc": librosa.feature.mfcc(S=log_mel(RATE, 48, 30, 7400), n_mfcc=20),
        "chroma": librosa.feature.chroma_stft(S=long_power, sr=RATE, tuning=0),
        "centroid": librosa.feature.spectral_centroid(S=magnitude, sr=RATE),
        "spread": librosa.feature.spectral_bandwidth(S=magnitude, sr=RATE),
        "roll_off": librosa.feature.spectral_rolloff(S=magnitude, sr=RATE),
        # librosa has no spectral flux, so this is its definition on librosa's spectrogram.
        "flux": np.linalg.norm(np.diff(shares, axis=1, prepend=shares[:, :1]), axis=0),
        "zero_crossings": librosa.feature.zero_crossing_rate(
            samples, frame_length=512, hop_length=256, center=False
        ),
    }
    rounded = {name: [float(f"{x:.7g}") for x in np.ravel(table)] for name, table in values.items()}
    OUTPUT.write_text(json.dumps({"librosa": librosa.__version__, **rounded}) + "\n")


if __name__ == "__main__":
    main()
