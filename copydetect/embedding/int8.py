"""A ResNet-18 in 8-bit integers, which an x86 processor runs in about a quarter of float32's time."""

from typing import NamedTuple

import cv2
import numpy as np
import torch
from torch import nn
from torch.nn import functional

from copydetect.devices import as_batch
from copydetect.embedding.resnet import ResNet18
from copydetect.embedding.restore import prepare

# Without VNNI, a processor adds two products in 16 bits. Weights of 7 bits can't overflow that.
_LARGEST_WEIGHT = 63
_HEADROOM = 2.0  # over the largest value that the test cards cause
_onednn = torch.ops.onednn


class _Levels(NamedTuple):
    """A uint8 stands for (itself − zero) × step."""

    step: float
    zero: int

    @classmethod
    def spanning(cls, values: torch.Tensor) -> "_Levels":
        reach = _HEADROOM * float(values.abs().max()) + 1e-6
        return cls(reach / 127, 128) if values.min() < 0 else cls(reach / 255, 0)


_INPUT = _Levels(4 / 127, 128)  # holds what `restore.prepare` gives, but for a few pixels


class _Convolution:
    def __init__(self, layer: nn.Conv2d, given: _Levels, output: torch.Tensor) -> None:
        """`output` is what the test cards cause, after any sum and ReLU."""
        steps = layer.weight.abs().amax((1, 2, 3)).clamp(min=1e-9) / _LARGEST_WEIGHT
        # Neighbouring pixels are alike, so each weight's rounding error is passed on to the next of its kernel.
        weights = layer.weight.flatten(2) / steps[:, None, None]
        weights = weights.cumsum(2).round_().diff(prepend=torch.zeros(*weights.shape[:2], 1))
        weights = weights.to(torch.int8).reshape(layer.weight.shape)
        shape = list(layer.stride), list(layer.padding), [1, 1], 1
        packed = _onednn.qconv_prepack(weights, steps, *given, *shape)
        self.levels = _Levels.spanning(output)
        self._inputs = *given, packed, steps, torch.zeros(len(steps), dtype=torch.long)
        self._outputs = layer.bias, *shape, *self.levels, None

    def __call__(self, maps: torch.Tensor, then: str = "relu") -> torch.Tensor:
        return _onednn.qconv2d_pointwise(maps, *self._inputs, *self._outputs, then, [], "")

    def added(self, maps: torch.Tensor, shortcut: torch.Tensor, levels: _Levels) -> torch.Tensor:
        """Overwrites `shortcut`."""
        arguments = *self._inputs, shortcut, *self._outputs, *levels
        return _onednn.qconv2d_pointwise.binary(maps, *arguments, "sum", 1.0, "relu", [], "")


def runs_in_int8(device: torch.device) -> bool:
    return device.type == "cpu" and bool(torch.cpu.get_capabilities().get("avx2"))


class Int8ResNet(nn.Module):
    """Of a float32 network whose batch normalisation is folded in. It takes and gives float32.

    Each layer's range is measured on drawn test cards, so a release stores nothing for it.
    """

    @torch.no_grad()
    def __init__(self, network: ResNet18) -> None:
        super().__init__()
        seen = network.conv1(as_batch(_test_cards(), torch.device("cpu"))).relu()
        self._stem, self._blocks = _Convolution(network.conv1, _INPUT, seen), []
        seen, levels = functional.max_pool2d(seen, 3, 2, 1), self._stem.levels
        for block in network.blocks():
            first = _Convolution(block.conv1, levels, block.conv1(seen).relu())
            downsample = [
                _Convolution(layer, levels, layer(seen)) for layer in block.downsample if isinstance(layer, nn.Conv2d)
            ]
            second = _Convolution(block.conv2, first.levels, seen := block(seen))
            self._blocks.append((first, second, downsample, downsample[0].levels if downsample else levels))
            levels = second.levels
        self._step = levels.step

    def forward_features(self, views: torch.Tensor) -> torch.Tensor:
        maps = (views / _INPUT.step + (_INPUT.zero + 0.5)).clamp_(0, 255).to(torch.uint8)
        maps = _pooled(self._stem(maps))
        for first, second, downsample, levels in self._blocks:
            maps = second.added(first(maps), downsample[0](maps, "none") if downsample else maps, levels)
        return maps * self._step

    forward = forward_features


def _pooled(maps: torch.Tensor) -> torch.Tensor:
    """`max_pool2d(maps, 3, 2, 1)`, which torch doesn't vectorise for uint8."""
    for axis in (2, 3):
        lines = maps.movedim(axis, 0)
        even, odd = lines[::2], lines[1::2]
        pooled = even.clone()
        torch.maximum(pooled[: len(odd)], odd, out=pooled[: len(odd)])
        torch.maximum(pooled[1:], odd[: len(pooled) - 1], out=pooled[1:])
        maps = pooled.movedim(0, axis)
    return maps


def _test_cards(side: int = 96) -> np.ndarray:
    """Patchworks of every coarseness."""
    rng = np.random.default_rng(0)
    cards = [rng.integers(0, 256, (cells, cells, 3), np.uint8) for cells in (4, 10, 24, 48)]
    return np.stack([prepare(cv2.resize(card, (side, side), interpolation=cv2.INTER_NEAREST)) for card in cards])
