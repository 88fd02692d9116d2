from collections.abc import Callable, Iterable, Mapping, Sequence
from os import PathLike
from typing import Any, Literal, TypeAlias, TypedDict, final

import numpy as np
from numpy.typing import ArrayLike, NDArray
from typing_extensions import Unpack

__all__ = [
    "DESCRIPTOR_NAMES",
    "Model",
    "Part",
    "__version__",
    "analyze",
    "analyze_files",
    "analyze_table",
    "descriptors",
    "embeddings",
    "evaluate",
    "lyrics_beside",
    "run_command",
    "separate",
    "songs_in",
    "spectrogram",
    "train",
]

_Path: TypeAlias = str | PathLike[str]
_Paths: TypeAlias = _Path | Iterable[_Path]
_Audio: TypeAlias = _Path | bytes | bytearray | memoryview | ArrayLike
_Lyrics: TypeAlias = str | PathLike[str] | bool | None
_Device: TypeAlias = Literal["auto", "cpu", "cuda"]
_Progress: TypeAlias = Callable[[str, int, int], object]
_Floats: TypeAlias = NDArray[np.float32]

class _StudyOptions(TypedDict, total=False):
    labels: str | Iterable[str] | Mapping[str, Literal["one", "many", "number"] | None] | None
    word_vectors: _Path | None
    settings: dict[str, Any] | None
    epochs: int | None
    seed: int
    split: Literal["folds", "holdout", "ungrouped", "own", "none"] | None
    import_folds: _Path | None
    folds: int
    repeats: int
    media: _Path | None
    top_tags: int | None
    cache: _Path | None
    device: _Device
    jobs: int | None
    progress: _Progress | None

__version__: str
DESCRIPTOR_NAMES: list[str]

@final
class Model:
    def __new__(cls, name: _Path = ..., *, device: _Device = "auto") -> Model: ...
    @property
    def name(self) -> str: ...
    @property
    def labels(self) -> dict[str, list[str]]: ...
    @property
    def kinds(self) -> dict[str, Literal["one", "many", "number"]]: ...
    @property
    def provenance(self) -> dict[str, Any]: ...
    def save(self, path: _Path) -> None: ...

def analyze(
    audio: _Audio | None = None,
    *,
    lyrics: _Lyrics = None,
    sample_rate: float | None = None,
    model: Model | _Path | None = None,
    timeline: bool = False,
    jobs: int | None = None,
) -> dict[str, Any]: ...
def analyze_files(
    paths: _Paths,
    *,
    lyrics: bool = True,
    model: Model | _Path | None = None,
    timeline: bool = False,
    jobs: int | None = None,
    progress: _Progress | None = None,
) -> list[dict[str, Any]]: ...
def analyze_table(
    paths: _Paths,
    *,
    lyrics: bool = True,
    model: Model | _Path | None = None,
    timeline: bool = False,
    jobs: int | None = None,
    progress: _Progress | None = None,
) -> dict[str, Any]: ...
def spectrogram(
    audio: _Audio, *, sample_rate: float | None = None, jobs: int | None = None
) -> _Floats: ...
def descriptors(
    audio: _Audio, *, sample_rate: float | None = None, jobs: int | None = None
) -> _Floats: ...
def embeddings(
    audio: _Audio | None = None,
    *,
    lyrics: _Lyrics = None,
    sample_rate: float | None = None,
    model: Model | _Path | None = None,
    jobs: int | None = None,
) -> dict[Literal["audio", "lyrics"], _Floats | None]: ...
def separate(
    audio: _Audio,
    *,
    sample_rate: float | None = None,
    separator: _Path | None = None,
    device: _Device = "auto",
    jobs: int | None = None,
) -> tuple[_Floats, _Floats, int]: ...
def train(datasets: _Paths, *, recipe: _Path = ..., **options: Unpack[_StudyOptions]) -> Model: ...
def evaluate(
    datasets: _Paths,
    *,
    recipe: _Paths | None = None,
    model: Model | _Path | None = None,
    predictions: _Paths | None = None,
    songs_per_label: int | None = None,
    export_folds: _Path | None = None,
    **options: Unpack[_StudyOptions],
) -> list[dict[str, Any]]: ...

# The rest serves the package itself.

def run_command(arguments: Sequence[str]) -> int: ...
def songs_in(
    paths: Sequence[str], listing: Sequence[str] | None
) -> list[tuple[str, str | None]]: ...
def lyrics_beside(songs: Sequence[str], listing: Sequence[str] | None) -> list[list[str]]: ...

@final
class Part:
    def __new__(cls, model: Model, lyrics: bool, timeline: bool) -> Part: ...
    def fetch_encoders(self) -> None: ...
    def add_song(self, name: str, path: str, beside: Sequence[str]) -> None: ...
    def add_failure(self, name: str, cause: str) -> None: ...
    def take(self) -> tuple[bytes, int]: ...
