"""Times each named encoder beside `transformers` on PyTorch. See docs/speed.md."""

import argparse
import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import torch
import transformers

ROOT = Path(__file__).resolve().parent.parent
sys.path.insert(0, str(ROOT / "scripts"))
from encoders_torch import ENCODERS, whisper_encoder

ROUNDS = 7
# Seconds or tokens, and how many such sequences: as moodnet uses them, and then one long one.
AUDIO_INPUTS = [(5, 4), (30, 1)]
TEXT_INPUTS = [(128, 3), (32, 1)]
# Without instructions for bfloat16, PyTorch is many times slower in it.
HAS_BF16 = "bf16" in Path("/proc/cpuinfo").read_text()
DTYPES = [torch.float32, torch.bfloat16] if HAS_BF16 else [torch.float32]


def median_seconds(run: Callable[[], object]) -> float:
    def once() -> float:
        start = time.perf_counter()
        run()
        return time.perf_counter() - start

    with torch.inference_mode():
        run()
        return statistics.median(once() for _ in range(ROUNDS))


def whisper_seconds(repository: str, dtype: torch.dtype, seconds: int, count: int) -> float:
    encoder = whisper_encoder(repository, dtype, seconds)
    extract = transformers.WhisperFeatureExtractor(chunk_length=seconds)
    sound = [0.1 * np.sin(np.arange(16_000 * seconds) ** 2 % 9973, dtype=np.float32)] * count
    return median_seconds(
        lambda: encoder(
            extract(sound, sampling_rate=16_000, return_tensors="pt").input_features.to(dtype)
        )
    )


def sentence_seconds(repository: str, dtype: torch.dtype, tokens: int, count: int) -> float:
    model = transformers.AutoModel.from_pretrained(repository, dtype=dtype)
    batch = torch.arange(1000, 1000 + tokens).repeat(count, 1)
    return median_seconds(lambda: model(batch))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("encoders", nargs="*", default=list(ENCODERS))
    transformers.logging.disable_progress_bar()
    build = ["cargo", "build", "--release", "--bin", "moodnet", "--example", "encoder_speed"]
    subprocess.run(build, cwd=ROOT, check=True, capture_output=True)
    for name in parser.parse_args().encoders:
        is_audio = name.startswith("whisper")
        peer = whisper_seconds if is_audio else sentence_seconds
        for size, count in AUDIO_INPUTS if is_audio else TEXT_INPUTS:
            command = [f"{ROOT}/target/release/examples/encoder_speed", name, f"{size}", f"{count}"]
            ours = float(subprocess.check_output(command))
            theirs = min(peer(ENCODERS[name], dtype, size, count) for dtype in DTYPES)
            print(
                f"{name}, {count} of {size} {'s' if is_audio else 'tokens'}: {1000 * ours:.1f} ms; "
                f"PyTorch {1000 * theirs:.1f} ms, {theirs / ours:.2f} times as long"
            )


if __name__ == "__main__":
    main()
