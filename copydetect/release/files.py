"""The files of a release: JSON and safetensors, never a pickle."""

import hashlib
import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import torch
from safetensors import SafetensorError
from safetensors.numpy import load_file, save
from torch import nn

from copydetect.errors import CopydetectError

FORMAT = 2


def read_json(path: Path) -> dict[str, Any]:
    try:
        content: dict[str, Any] = json.loads(path.read_bytes())
    except (OSError, ValueError) as error:
        raise CopydetectError(f"{path.parent} is not a whole release: {path.name} can't be read ({error}).") from error
    if content.get("format") not in range(1, FORMAT + 1):
        raise CopydetectError(
            f"The release in {path.parent} has format {content.get('format')}, and this version of copydetect "
            f"reads formats up to {FORMAT}: upgrade copydetect."
        )
    return content


def write_json(path: Path, content: Mapping[str, Any]) -> None:
    path.write_text(json.dumps({"format": FORMAT, **content}, indent=1, allow_nan=False) + "\n", "utf-8")


def read_arrays(path: Path) -> dict[str, np.ndarray]:
    try:
        return {name: array.astype(np.float32) for name, array in load_file(path).items()}
    except (OSError, SafetensorError) as error:
        raise CopydetectError(f"{path.parent} is not a whole release: {path.name} can't be read ({error}).") from error


def write_arrays(path: Path, arrays: Mapping[str, np.ndarray]) -> None:
    """Matrices are stored at half precision, which halves a release and is finer than bfloat16 inference."""
    stored = {
        name: array.astype(np.float16 if array.ndim > 1 else np.float32, order="C") for name, array in arrays.items()
    }
    path.write_bytes(save(stored))


def load_weights(network: nn.Module, path: Path) -> dict[str, np.ndarray]:
    """Returns the file's further arrays."""
    take_weights(network, arrays := read_arrays(path))
    return arrays


def take_weights(network: nn.Module, arrays: dict[str, np.ndarray], prefix: str = "") -> None:
    types = {key: tensor.dtype for key, tensor in network.state_dict().items()}
    weights = {key: torch.from_numpy(arrays.pop(prefix + key)).to(types[key]) for key in types}
    network.load_state_dict(weights, assign=True)


def save_weights(network: nn.Module, path: Path, **further: np.ndarray) -> None:
    write_arrays(path, weights_of(network) | further)


def weights_of(network: nn.Module, prefix: str = "") -> dict[str, np.ndarray]:
    return {key: value.cpu().numpy() for key, value in network.state_dict(prefix=prefix).items()}


def fingerprint(*parts: bytes) -> str:
    return hashlib.sha256(b"".join(hashlib.sha256(part).digest() for part in parts)).hexdigest()[:16]
