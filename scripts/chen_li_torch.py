"""Chen and Li's combined network in PyTorch, for the reference values and the benchmark."""

from typing import NamedTuple

import torch
from torch import Tensor, nn

CLASSES = 4
KERNELS, UNITS, JOINT = 64, 128, 128
DENSE = [256, 128, 64]


class Side(NamedTuple):
    """The sizes of one modality's input."""

    flat: int
    tile_rows: int
    columns: int
    channels: int


AUDIO = Side(flat=111, tile_rows=128, columns=128, channels=3)
LYRICS = Side(flat=1000, tile_rows=256, columns=100, channels=1)


class Branch(nn.Module):
    def __init__(self, side: Side, kernels: int, units: int, pooling: str) -> None:
        super().__init__()
        self.side, self.pooling, self.width = side, pooling, side.columns * side.channels
        self.first = nn.Conv2d(side.channels, kernels, 2) if kernels else None
        self.second = nn.Conv2d(kernels, kernels, 3, padding=1) if kernels else None
        self.width = side.columns // 4 * kernels or self.width
        self.lstm = (
            nn.LSTM(self.width, units, batch_first=True, bidirectional=True) if units else None
        )
        self.width = 2 * units or self.width
        self.query = nn.Parameter(torch.randn(self.width) / 16) if pooling == "attention" else None

    def forward(self, rows: Tensor) -> Tensor:
        """`[songs, rows, columns, channels]`, all of one length, to `[songs, width]`."""
        steps, songs = rows.flatten(2), len(rows)
        if self.first and self.second:
            tiles = rows.reshape(-1, min(self.side.tile_rows, rows.shape[1]), *rows.shape[2:])
            # Channels stay last in memory, and the pool comes before the ReLU: both are faster.
            image = nn.functional.pad(tiles, (0, 0, 0, 1, 0, 1)).permute(0, 3, 1, 2)
            for convolution in [self.first, self.second]:
                image = nn.functional.max_pool2d(convolution(image), 2).relu()
            steps = image.permute(0, 2, 3, 1).reshape(songs, -1, image.shape[1] * image.shape[3])
        if self.lstm:
            steps, (last, _) = self.lstm(steps)
            if self.pooling == "last":
                return torch.cat(list(last), dim=1)
        if self.query is None:
            return steps.mean(dim=1)
        shares = (steps.tanh() @ self.query).softmax(dim=1)
        return (shares.unsqueeze(1) @ steps).squeeze(1)


class Combined(nn.Module):
    def __init__(
        self,
        sides: list[Side],
        kernels: int = KERNELS,
        units: int = UNITS,
        pooling: str = "attention",
        dense: list[int] = DENSE,
        dropout: float = 0.3,
    ) -> None:
        super().__init__()
        self.parts = [Branch(side, kernels, units, pooling) for side in sides]
        self.branches = nn.ModuleList(self.parts)
        sizes = [sum(side.flat for side in sides), *dense]
        self.dense = nn.ModuleList(map(nn.Linear, sizes, dense))
        self.joint = nn.Linear(sum(part.width for part in self.parts) + sum(dense[-1:]), JOINT)
        self.output = nn.Linear(JOINT, CLASSES)
        self.dropout = nn.Dropout(dropout)

    def forward(self, flat: Tensor, *sides: Tensor | None) -> Tensor:
        """A missing side counts as zeros."""
        parts = [
            torch.zeros(len(flat), branch.width) if rows is None else branch(rows)
            for branch, rows in zip(self.parts, sides, strict=True)
        ]
        for layer in self.dense:
            flat = self.dropout(layer(flat).relu())
        joined = torch.cat([*parts, flat] if self.dense else parts, dim=1)
        logits: Tensor = self.output(self.dropout(self.joint(joined).relu()))
        return logits
