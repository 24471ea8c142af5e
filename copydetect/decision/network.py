"""The examiner's two networks: one describes a picture's cells, and one tells from a pair's maps what kind it is."""

from collections.abc import Sequence
from enum import StrEnum

import torch
from torch import nn

from copydetect.embedding.resnet import ResNet18


class Kind(StrEnum):
    """What two pictures have in common. The first two are reuse."""

    COPY = "copy"
    SAME_SCENE = "same_scene"
    SAME_PRODUCT = "same_product"
    SAME_PLACE = "same_place"
    SAME_FORM = "same_form"
    SAME_FRAME = "same_frame"
    UNRELATED = "unrelated"


REUSE = 2  # so many of the kinds


def reuse_odds(logits: torch.Tensor) -> torch.Tensor:
    """(…, kinds) to the log odds of reuse."""
    return logits[..., :REUSE].logsumexp(-1) - logits[..., REUSE:].logsumexp(-1)


class CellNetwork(ResNet18):
    """The first half of a ResNet-18: (N, 3, H, W) from `restore.prepare` to (N, 128, H / 8, W / 8)."""

    def __init__(self) -> None:
        super().__init__()
        del self.layer3, self.layer4

    def forward(self, views: torch.Tensor) -> torch.Tensor:
        return self.forward_features(views)


def _block(inputs: int, outputs: int, kernel: int, stride: int = 1) -> nn.Module:
    convolution = nn.Conv2d(inputs, outputs, kernel, stride, (kernel - 1) // 2, bias=False)
    return nn.Sequential(convolution, nn.BatchNorm2d(outputs), nn.ReLU(inplace=True))


class PairNetwork(nn.Module):
    """Reads the maps and the features of these names. The features also tell it how to read each cell of the maps."""

    centre: torch.Tensor
    scale: torch.Tensor

    def __init__(self, maps: Sequence[str], features: Sequence[str]) -> None:
        super().__init__()
        self.maps, self.features = tuple(maps), tuple(features)
        self.register_buffer("centre", torch.zeros(len(features)))
        self.register_buffer("scale", torch.ones(len(features)))
        self.summary = nn.Sequential(nn.Linear(len(features) + len(maps), 64), nn.ReLU())
        self.context = nn.Linear(64, 40)
        self.cells = nn.Conv2d(len(maps), 40, 1)
        self.stages = nn.ModuleList(
            [
                nn.Sequential(_block(40, 40, 2, 2), _block(40, 40, 3)),
                nn.Sequential(_block(40, 64, 2, 2), _block(64, 64, 3)),
                nn.Sequential(_block(64, 64, 2, 2), _block(64, 64, 3)),
            ]
        )
        self.hidden = nn.Sequential(nn.Dropout(0.15), nn.Linear(64 + 2 * (40 + 64 + 64), 96), nn.ReLU())
        self.head = nn.Linear(96, len(Kind))

    def describe(self, maps: torch.Tensor, features: torch.Tensor) -> torch.Tensor:
        """(N, maps, CELLS, CELLS) and (N, features) to the (N, 96) that `head` reads."""
        standard = ((features - self.centre) / self.scale).clamp(-6, 6)
        summary = self.summary(torch.cat([standard, maps.mean((2, 3))], 1))
        cells = (self.cells(maps) + self.context(summary)[:, :, None, None]).relu_()
        pooled = [summary]
        for stage in self.stages:
            cells = stage(cells)
            pooled += [cells.mean((2, 3)), cells.amax((2, 3)) / 2]
        return self.hidden(torch.cat(pooled, 1))

    def forward(self, maps: torch.Tensor, features: torch.Tensor) -> torch.Tensor:
        return self.head(self.describe(maps, features))
