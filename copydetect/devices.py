"""Where networks run, and in what precision."""

from itertools import pairwise
from typing import TypeVar

import numpy as np
import torch
from torch import nn

from copydetect.errors import CopydetectError

Network = TypeVar("Network", bound=nn.Module)


def choose_device(name: str) -> torch.device:
    if name == "auto":
        name = "cuda" if torch.cuda.is_available() else "cpu"
    if name.startswith("cuda") and not torch.cuda.is_available():
        raise CopydetectError("The device is set to cuda, but torch finds no GPU: set it to auto or cpu, or use a GPU.")
    return torch.device(name)


def quickest_type(device: torch.device) -> torch.dtype:
    """bfloat16 where the hardware has it; emulated, it is slower than float32."""
    if device.type == "cuda":
        native = torch.cuda.is_bf16_supported(including_emulation=False)
    else:
        abilities = torch.cpu.get_capabilities()
        native = bool(abilities.get("avx512_bf16") or abilities.get("amx_bf16"))
    return torch.bfloat16 if native else torch.float32


def as_batch(
    pictures: np.ndarray | torch.Tensor, device: torch.device, dtype: torch.dtype = torch.float32
) -> torch.Tensor:
    """(N, H, W, C) to (N, C, H, W), which leaves it in the channels-last order that convolutions are quickest on."""
    return torch.as_tensor(pictures).to(device, dtype).permute(0, 3, 1, 2)


def for_inference(network: Network, device: torch.device, precision: torch.dtype) -> Network:
    """Changes the network in place: batch normalisation folded into the convolutions."""
    for module in list(network.eval().modules()):
        for (name, layer), (next_name, next_layer) in pairwise(list(module.named_children())):
            if type(layer) is nn.Conv2d and type(next_layer) is nn.BatchNorm2d:
                setattr(module, name, nn.utils.fuse_conv_bn_eval(layer, next_layer))
                setattr(module, next_name, nn.Identity())
    network.to(device, precision, memory_format=torch.channels_last)  # type: ignore[call-overload]
    return network.requires_grad_(False)
