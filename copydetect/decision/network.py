"""The examiner's networks: they describe a picture's cells, proofread print, and tell what kind a pair is."""

from collections.abc import Sequence
from enum import StrEnum

import torch
from torch import nn

from copydetect.decision.evidence import COMMON, COMMON_SHARE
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
# Other photos that match where a second shot does are a shelf that many share, or else further shots of its scene.
ARCHIVES_SAY = 0.5
_WIDTHS = [96, 48]  # of what each reader hands to the last layer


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


class PatchNetwork(nn.Module):
    """From `reading.doubtful_patches` to the (N, 1) log odds that the two pictures have other print there."""

    def __init__(self) -> None:
        super().__init__()
        self.layers = nn.Sequential(
            _block(4, 32, 4, 2), _block(32, 32, 3), _block(32, 48, 3, 2), _block(48, 48, 3), _block(48, 64, 3, 2)
        )
        self.head = nn.Sequential(nn.Linear(128, 48), nn.ReLU(), nn.Linear(48, 1))

    def forward(self, patches: torch.Tensor) -> torch.Tensor:
        cells = self.layers(patches)
        return self.head(torch.cat([cells.mean((2, 3)), cells[:, :, 1:-1, 1:-1].amax((2, 3))], 1))


class PairNetwork(nn.Module):
    """Two readers of the maps and the features of these names. They learn apart, so they seldom err together.

    The first reads the maps, and the features tell it how to read each cell. The second reads the features alone, which
    say too little of how the goods look for it to learn any by heart. `head` adds up what the two say.
    """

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
        self.hidden = nn.Sequential(nn.Dropout(0.15), nn.Linear(64 + 2 * (40 + 64 + 64), _WIDTHS[0]), nn.ReLU())
        self.figures = nn.Sequential(
            nn.Linear(len(features), 256), nn.ReLU(), nn.Dropout(0.2), nn.Linear(256, _WIDTHS[1]), nn.ReLU()
        )
        self.head = nn.Linear(sum(_WIDTHS), len(Kind))

    def describe(self, maps: torch.Tensor, features: torch.Tensor, archive: float = ARCHIVES_SAY) -> torch.Tensor:
        """(N, maps, CELLS, CELLS) and (N, features) to the rows that `head` reads.

        Once trained, it reads what looks like a second shot both with the archive's other photos and without, and
        gives the first reading the weight `archive`.
        """
        described = self._describe(maps, features)
        if self.training or not maps[:, self.maps.index(COMMON)].any():
            return described
        maps, features = maps.clone(), features.clone()
        maps[:, self.maps.index(COMMON)] = features[:, self.features.index(COMMON_SHARE)] = 0
        alone = self._describe(maps, features)
        is_shot = self.head(alone).argmax(1, keepdim=True) == list(Kind).index(Kind.SAME_SCENE)
        return torch.where(is_shot, alone.lerp(described, archive), described)

    def _describe(self, maps: torch.Tensor, features: torch.Tensor) -> torch.Tensor:
        """The mean over four poses of the maps steadies a doubtful pair's score."""
        standard = self.standard(features)
        if self.training:
            seen = self._read_maps(maps, standard)
        else:
            poses = torch.cat([maps, maps.flip(2, 3), maps.mT, maps.mT.flip(2, 3)])
            poses = poses.contiguous(memory_format=torch.channels_last)
            seen = self._read_maps(poses, standard.repeat(4, 1)).unflatten(0, (4, -1)).mean(0)
        return torch.cat([seen, self.figures(standard)], 1)

    def standard(self, features: torch.Tensor) -> torch.Tensor:
        return ((features - self.centre) / self.scale).clamp(-6, 6)

    @property
    def heads(self) -> tuple[torch.Tensor, ...]:
        """Each reader's part of the last layer's weights."""
        return self.head.weight.split(_WIDTHS, 1)

    def opinions(self, described: torch.Tensor) -> torch.Tensor:
        """(2, N, kinds): each reader's part of the logits. The bias is the first's."""
        (by_maps, by_figures), (first, second) = described.split(_WIDTHS, 1), self.heads
        return torch.stack([by_maps @ first.T + self.head.bias, by_figures @ second.T])

    def _read_maps(self, maps: torch.Tensor, standard: torch.Tensor) -> torch.Tensor:
        summary = self.summary(torch.cat([standard, maps.mean((2, 3))], 1))
        cells = (self.cells(maps) + self.context(summary)[:, :, None, None]).relu_()
        pooled = [summary]
        for stage in self.stages:
            cells = stage(cells)
            pooled += [cells.mean((2, 3)), cells.amax((2, 3)) / 2]
        return self.hidden(torch.cat(pooled, 1))

    def forward(self, maps: torch.Tensor, features: torch.Tensor) -> torch.Tensor:
        return self.head(self.describe(maps, features))
