"""Runs one of Essentia's MusiCNN classifiers over songs, and prints the seconds that it took.

Importing Essentia and loading the model are not timed.
"""

import sys
import time

import numpy as np
from essentia.standard import MonoLoader, TensorflowPredictMusiCNN

RATE = 16_000
NO_OVERLAP = 187


def main() -> None:
    graph, *songs = sys.argv[1:]
    model = TensorflowPredictMusiCNN(graphFilename=graph, patchHopSize=NO_OVERLAP)
    model(np.zeros(10 * RATE, dtype=np.float32))
    started = time.perf_counter()
    for song in songs:
        # Quality 4 is the fastest resampler, and the one that Essentia's examples use.
        model(MonoLoader(filename=song, sampleRate=RATE, resampleQuality=4)()).mean(axis=0)
    print(time.perf_counter() - started)


if __name__ == "__main__":
    main()
