"""Tells the mood of a song from its audio and its lyrics.

>>> import moodnet
>>> song = moodnet.analyze(lyrics="Cold rain on the grave, and I cry alone with my sorrow")
>>> song["labels"]["mood"]["best"]
'sad'
"""

from moodnet._native import (
    DESCRIPTOR_NAMES,
    Model,
    __version__,
    analyze,
    analyze_files,
    analyze_table,
    descriptors,
    embeddings,
    evaluate,
    separate,
    spectrogram,
    train,
)

__all__ = [
    "DESCRIPTOR_NAMES",
    "Model",
    "__version__",
    "analyze",
    "analyze_files",
    "analyze_table",
    "descriptors",
    "embeddings",
    "evaluate",
    "separate",
    "spectrogram",
    "train",
]
