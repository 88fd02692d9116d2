"""MoodNet in PyTorch, written from the paper's tables, to check and time moodnet against."""

import torch
from torch import Tensor, nn

CHANNELS = [128, 256, 512, 1024, 2048]
DENSE_UNITS = [2048, 1024, 512, 256]
AUDIO_SHAPE = (1, 96, 1366)
AUDIO_POOLS = [(2, 4), (2, 4), (2, 4), (3, 5), (4, 4)]
LYRICS_SHAPE = (20, 100, 10)
LYRICS_POOLS = [(2, 2), (2, 2), (2, 2), (3, 2), (4, 2)]
LYRICS_PADDING = [(0, 1), (1, 3), (1, 1), (1, 1), (1, 2)]
CLASSES = 5


def scaled(count: int, width: float) -> int:
    return max(1, int(count * width + 0.5))


def tower(is_audio: bool, blocks: int, width: float, batch_norm: bool) -> nn.Sequential:
    layers = nn.Sequential()
    inputs = (AUDIO_SHAPE if is_audio else LYRICS_SHAPE)[0]
    for block in range(blocks):
        is_by_line = not is_audio and block == 0
        outputs = inputs * scaled(6, width) if is_by_line else scaled(CHANNELS[block], width)
        padding = (1, 1) if is_audio else LYRICS_PADDING[block]
        groups = inputs if is_by_line else 1
        layers.append(nn.Conv2d(inputs, outputs, 3, padding=padding, groups=groups))
        # Pooling first gives the same values as the paper's order, for less work.
        layers.append(nn.MaxPool2d((AUDIO_POOLS if is_audio else LYRICS_POOLS)[block]))
        layers.append(nn.ReLU(inplace=True))
        if batch_norm:
            layers.append(nn.BatchNorm2d(outputs))
        inputs = outputs
    if blocks < len(CHANNELS):
        layers.extend([nn.AdaptiveMaxPool2d(1), nn.Flatten()])
        return layers.extend([nn.Linear(inputs, scaled(CHANNELS[-1], width)), nn.ReLU()])
    return layers.append(nn.Flatten())


class MoodNet(nn.Module):
    def __init__(self, blocks: int, width: float, dropout: float, batch_norm: bool) -> None:
        super().__init__()
        self.audio = tower(True, blocks, width, batch_norm)
        self.lyrics = tower(False, blocks, width, batch_norm)
        self.head = nn.Sequential()
        inputs = 2 * scaled(CHANNELS[-1], width)
        for units in (scaled(units, width) for units in DENSE_UNITS):
            self.head.extend([nn.Linear(inputs, units), nn.ReLU(), nn.Dropout(dropout)])
            inputs = units
        self.head.append(nn.Linear(inputs, CLASSES))
        for layer in self.modules():
            if isinstance(layer, nn.Conv2d | nn.Linear) and layer.bias is not None:
                nn.init.xavier_uniform_(layer.weight)
                nn.init.zeros_(layer.bias)

    def forward(self, audio: Tensor, lyrics: Tensor) -> Tensor:
        logits: Tensor = self.head(torch.cat([self.audio(audio), self.lyrics(lyrics)], dim=1))
        return logits
