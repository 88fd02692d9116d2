"""Analyses a catalogue across a Ray cluster, and writes Parquet. It needs the extra `ray`."""

from moodnet.ray._job import Summary, analyze

__all__ = ["Summary", "analyze"]
