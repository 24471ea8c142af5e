"""DTML's network: a backbone, GeM pooling and a projection."""

from dataclasses import dataclass
from typing import Any

import torch
from torch import nn
from torch.nn import functional

from copydetect.embedding.description import DIMENSION
from copydetect.embedding.resnet import ResNet18

# The last two numbers of a stored vector carry the score normalisation.
WIDTH = DIMENSION - 2


@dataclass(frozen=True)
class Architecture:
    """`backbone` is a timm ResNet or DINOv2; it sees each view as a square of `side` pixels."""

    backbone: str
    side: int


def _backbone(architecture: Architecture, pretrained: bool) -> Any:
    if architecture.backbone.partition(".")[0] == "resnet18" and not pretrained:
        return ResNet18()
    import timm

    options: dict[str, Any] = {}
    if architecture.backbone.startswith("vit"):  # its side needn't be whole patches
        options = {"img_size": architecture.side, "dynamic_img_size": True, "dynamic_img_pad": True}
    return timm.create_model(architecture.backbone, pretrained=pretrained, num_classes=0, **options)


class EmbeddingNetwork(nn.Module):
    def __init__(self, architecture: Architecture, pretrained: bool = False) -> None:
        super().__init__()
        self.architecture = architecture
        self._transformer = architecture.backbone.startswith("vit")
        self.backbone = _backbone(architecture, pretrained)
        self.projection = nn.Linear(self.backbone.num_features, WIDTH)

    def forward(self, views: torch.Tensor) -> torch.Tensor:
        """(N, 3, side, side) from `restore.prepare`, to float32 (N, WIDTH) of unit length."""
        maps = self.backbone.forward_features(views).float()
        cells = maps[:, self.backbone.num_prefix_tokens :].mT if self._transformer else maps.flatten(2)
        with torch.autocast(views.device.type, enabled=False):
            pooled = cells.clamp(min=1e-6).pow(3).mean(2).pow(1 / 3)
            return functional.normalize(self.projection(functional.layer_norm(pooled, pooled.shape[1:])))
