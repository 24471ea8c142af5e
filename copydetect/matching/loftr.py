"""LoFTR, which matches a grid of cells and so needs no keypoints."""

from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

import cv2
import numpy as np
import torch
from kornia.feature import LoFTR

from copydetect.devices import as_batch
from copydetect.matching.interface import Matcher
from copydetect.matching.weights import loading, read_checkpoint

# A view's feature maps take about 16 MB, too much to keep with every cached view. This many cover a query's eight
# poses and its ten candidates.
_MAPS_KEPT = 24


@dataclass(frozen=True, eq=False)
class GreyView:
    grey: np.ndarray  # uint8 (H, W)


class Loftr(Matcher[GreyView]):
    name = "loftr"

    def __init__(self, network: LoFTR, device: torch.device) -> None:
        self._network, self._device = network.to(device).eval(), device
        self._maps = lru_cache(_MAPS_KEPT)(self._encode)

    def extract(self, pixels: np.ndarray) -> GreyView:
        return GreyView(cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY))

    @torch.inference_mode()
    def match(self, a: GreyView, b: GreyView) -> tuple[np.ndarray, np.ndarray]:
        found = self._network({"features0": self._maps(a), "features1": self._maps(b)})
        # LoFTR puts the centre of the top left pixel at (0.5, 0.5).
        return found["keypoints0"].cpu().numpy() - 0.5, found["keypoints1"].cpu().numpy() - 0.5

    def _encode(self, picture: GreyView) -> dict[str, torch.Tensor]:
        return self._network.extract_features(as_batch(picture.grey[None, ..., None], self._device) / 255)


def load(device: torch.device, weights: Path | None) -> Loftr:
    with loading("loftr", weights) as folder:
        network = LoFTR(pretrained=None)
        network.load_state_dict(read_checkpoint(folder / "loftr_outdoor.ckpt"))
    return Loftr(network, device)
