"""A network as a function on arrays, in the quickest arithmetic that the device has."""

import numpy as np
import torch
from torch import nn

from copydetect.devices import as_batch, for_inference, quickest_type
from copydetect.embedding.int8 import Int8ResNet, runs_in_int8
from copydetect.embedding.network import EmbeddingNetwork
from copydetect.embedding.resnet import ResNet18
from copydetect.release.batching import Batched, Forward


def precision_of(network: nn.Module, device: torch.device) -> torch.dtype:
    backbone = network.backbone if isinstance(network, EmbeddingNetwork) else network
    return torch.int8 if isinstance(backbone, ResNet18) and runs_in_int8(device) else quickest_type(device)


def on_device(network: nn.Module, device: torch.device) -> Forward:
    """From (N, H, W, 3) to float32 with its channels last. It takes the network over, which can't be trained again.

    A GPU serves all threads, where a core serves one.
    """
    int8 = (precision := precision_of(network, device)) == torch.int8
    precision = torch.float32 if int8 else precision
    for_inference(network, device, precision)
    if isinstance(network, EmbeddingNetwork):
        network.projection.float()
        network.backbone = Int8ResNet(network.backbone) if int8 else network.backbone
    elif int8 and isinstance(network, ResNet18):
        network = Int8ResNet(network)

    @torch.inference_mode()
    def forward(pictures: np.ndarray) -> np.ndarray:
        return network(as_batch(pictures, device, precision)).movedim(1, -1).float().contiguous().cpu().numpy()

    return Batched(forward) if device.type == "cuda" else forward
