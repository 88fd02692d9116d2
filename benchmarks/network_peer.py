"""Times MoodNet in PyTorch or ONNX Runtime, and prints each round's seconds."""

import argparse
import os
import sys
import time
from collections.abc import Callable
from pathlib import Path

import torch
from torch import Tensor

sys.path.append(str(Path(__file__).resolve().parent.parent / "scripts"))
from moodnet_torch import AUDIO_SHAPE, CLASSES, LYRICS_SHAPE, MoodNet

CORES = len(os.sched_getaffinity(0))
Job = Callable[[Tensor, Tensor], object]


def draw(batch: int) -> tuple[Tensor, Tensor]:
    return 2 * torch.rand(batch, *AUDIO_SHAPE) - 1, 2 * torch.rand(batch, *LYRICS_SHAPE) - 1


def training_step(network: MoodNet, batch: int, options: list[str]) -> Job:
    layout = torch.channels_last if "channels-last" in options else torch.contiguous_format
    for weights in network.parameters():
        if weights.dim() == 4:
            weights.data = weights.data.to(memory_format=layout)
    optimizer = torch.optim.Adam(network.parameters(), lr=1e-4, fused=True)
    forward = torch.compile(network) if "compiled" in options else network
    labels = torch.arange(batch) % CLASSES

    def step(audio: Tensor, lyrics: Tensor) -> None:
        with torch.autocast("cpu", torch.bfloat16, enabled="bf16" in options):
            logits = forward(audio.to(memory_format=layout), lyrics.to(memory_format=layout))
            loss = torch.nn.functional.cross_entropy(logits, labels)
        torch.autograd.backward(loss)
        optimizer.step()
        optimizer.zero_grad()

    return step


def onnx_inference(network: MoodNet, batch: int, folder: Path) -> Job:
    import onnxruntime

    path = folder / "network.onnx"
    names = ["audio", "lyrics"]
    torch.onnx.export(network.eval(), draw(batch), path, input_names=names, verbose=False)
    settings = onnxruntime.SessionOptions()
    settings.intra_op_num_threads = CORES
    session = onnxruntime.InferenceSession(path, settings, providers=["CPUExecutionProvider"])
    return lambda audio, lyrics: session.run(
        None, {"audio": audio.numpy(), "lyrics": lyrics.numpy()}
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("job", choices=["train", "infer"])
    for name in ["blocks", "batch", "rounds"]:
        parser.add_argument(name, type=int)
    parser.add_argument("options", nargs="*", help="channels-last, bf16, compiled")
    parser.add_argument("--folder", type=Path, default=Path(), help="where the ONNX file goes")
    arguments = parser.parse_args()

    torch.manual_seed(0)
    torch.set_num_threads(CORES)
    network = MoodNet(arguments.blocks, width=1.0, dropout=0.2, batch_norm=False)
    if arguments.job == "train":
        job = training_step(network, arguments.batch, arguments.options)
    else:
        job = onnx_inference(network, arguments.batch, arguments.folder)
    for _ in range(arguments.rounds):
        inputs = draw(arguments.batch)
        start = time.perf_counter()
        job(*inputs)
        print(time.perf_counter() - start)


if __name__ == "__main__":
    main()
