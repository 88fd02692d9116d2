"""Synthesises examples/open-road.mp3, a backing track for the lyrics beside it. Needs ffmpeg."""

import subprocess
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

Signal = NDArray[np.float64]

RATE = 44_100
BEAT = 60 / 137
BARS = 17
CHORDS = [(48, 52, 55), (53, 57, 60), (55, 59, 62), (48, 52, 55)]
MELODY = [
    [72, 76, 79, 76, 79, 81, 79, 76],
    [77, 81, 84, 81, 77, 81, 79, 77],
    [79, 74, 79, 83, 86, 83, 79, 74],
    [76, 79, 84, 79, 76, 74, 72, 72],
]
RANDOM = np.random.default_rng(0)


def clock(seconds: float) -> Signal:
    return np.arange(int(seconds * RATE), dtype=np.float64) / RATE


def pluck(note: int, seconds: float, brightness: float) -> Signal:
    time, hz = clock(seconds), 440 * 2 ** ((note - 69) / 12)
    tone = np.zeros_like(time)
    for partial in range(1, min(16, int(9000 / hz))):
        decay = np.exp(-time * (2 + partial / brightness))
        tone += decay * np.sin(2 * np.pi * hz * partial * time + RANDOM.uniform(0, 6)) / partial
    return tone * np.minimum(1, time / 0.004) * np.minimum(1, (seconds - time) / 0.03)


def kick() -> Signal:
    time = clock(0.25)
    turns = 50 * time + 3 * (1 - np.exp(-30 * time))
    return np.asarray(np.sin(2 * np.pi * turns) * np.exp(-16 * time))


def noise(decay: float, smoothing: int) -> Signal:
    time = clock(0.3)
    hiss = np.convolve(RANDOM.normal(size=len(time)), np.hanning(smoothing + 2), "same")
    return np.asarray(hiss / hiss.std() * np.exp(-decay * time))


def in_room(sound: Signal) -> Signal:
    time, size = clock(0.8), len(sound) + RATE
    echo = 0.007 * RANDOM.normal(size=len(time)) * np.exp(-7 * time)
    wet = np.fft.irfft(np.fft.rfft(sound, size) * np.fft.rfft(echo, size), size)
    return sound + wet[: len(sound)]


def compose() -> Signal:
    song = np.zeros((int((4 * BARS * BEAT + 1) * RATE), 2))

    def play(sound: Signal, beat: float, gain: float, pan: float = 0.5) -> None:
        start = int(beat * BEAT * RATE)
        song[start : start + len(sound)] += gain * np.outer(sound, [1 - pan, pan])

    for bar in range(BARS):
        chord = CHORDS[bar % 4]
        for eighth in range(8):
            beat = 4 * bar + eighth / 2
            play(pluck(MELODY[bar % 4][eighth] - 12 * (bar < 8), BEAT * 0.6, 1), beat, 0.3, 0.6)
            play(noise(14, 3), beat, 0.13, 0.4)
            for note in chord:
                play(np.tanh(3 * pluck(note, BEAT * 0.6, 3)), beat, 0.1, 0.7)
            if eighth % 2:
                for note in chord:
                    play(pluck(note + 12, BEAT * 0.7, 2), beat, 0.18, 0.3)
            else:
                play(pluck(chord[eighth % 4] - 12, BEAT * 0.9, 0.5), beat, 0.45)
                play(noise(11, 12) * 0.5 if eighth % 4 else kick(), beat, 0.8)
    song = np.column_stack([in_room(channel) for channel in song.T])
    return 0.9 * np.tanh(2.5 * song / float(np.abs(song).max()))


def main() -> None:
    path = Path(__file__).parent.parent / "examples" / "open-road.mp3"
    source = ["-f", "f32le", "-ar", str(RATE), "-ac", "2", "-i", "-"]
    tags = ["-metadata", "title=Open Road", "-metadata", "artist=The moodnet authors"]
    command = ["ffmpeg", "-v", "error", "-y", *source, *tags, "-b:a", "96k", str(path)]
    subprocess.run(command, input=compose().astype("<f4").tobytes(), check=True)


if __name__ == "__main__":
    main()
