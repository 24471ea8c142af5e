"""A network as a function on arrays."""

from collections.abc import Callable

import numpy as np
import torch

from copydetect.devices import as_batch, quickest_type
from copydetect.release.batching import Batched, Forward


def on_device(network: Callable[[torch.Tensor], torch.Tensor], device: torch.device) -> Forward:
    """From (N, H, W, 3) to float32 with its channels last. A GPU serves all threads, where a core serves one."""
    precision = quickest_type(device)

    @torch.inference_mode()
    def forward(pictures: np.ndarray) -> np.ndarray:
        return network(as_batch(pictures, device, precision)).movedim(1, -1).float().contiguous().cpu().numpy()

    return Batched(forward) if device.type == "cuda" else forward
