"""The optimisation loop: mixed precision, several processes, and checkpoints to resume from."""

import math
import multiprocessing
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import joblib
import torch
from torch import distributed, nn

from copydetect.devices import choose_device, quickest_type
from copydetect.errors import CopydetectError
from copydetect.training import pictures

_MOST_WORKERS = 12  # for each training process; every one holds its own batches and libraries

Log = Callable[[int, dict[str, float]], None]
# From the network and a batch, the terms of the loss by name. Their sum is minimised.
Losses = Callable[[nn.Module, Any], dict[str, torch.Tensor]]


class Collapsed(CopydetectError):
    """Training has broken down: its loss is no number, or every photo has the same embedding."""


@dataclass(frozen=True)
class Team:
    """This process's place among those that torchrun started."""

    device: torch.device
    rank: int = 0
    size: int = 1

    def gather(self, rows: torch.Tensor) -> torch.Tensor:
        """Every process's rows in rank order, with gradients flowing back to each."""
        if self.size == 1:
            return rows
        parts = [torch.empty_like(rows) for _ in range(self.size)]
        distributed.all_gather(parts, rows.detach())
        # Each process works out the whole loss but differentiates only its own rows, and DDP then averages.
        parts[self.rank] = rows * self.size - rows.detach() * (self.size - 1)
        return torch.cat(parts)


@contextmanager
def join_team(device_name: str) -> Iterator[Team]:
    device = choose_device(device_name)
    if int(os.environ.get("WORLD_SIZE", 1)) == 1:
        yield Team(device)
        return
    if device.type == "cuda":
        device = torch.device("cuda", int(os.environ["LOCAL_RANK"]))
        torch.cuda.set_device(device)
    distributed.init_process_group("nccl" if device.type == "cuda" else "gloo")
    try:
        yield Team(device, distributed.get_rank(), distributed.get_world_size())
    finally:
        distributed.destroy_process_group()


@dataclass(frozen=True)
class Schedule:
    """With `keep_statistics`, batch normalisation stays as it is: a short run on other data would only disturb it."""

    steps: int
    learning_rate: float
    checkpoint: Path
    checkpoint_steps: int
    workers: int | None = None
    keep_statistics: bool = False

    def rate(self, step: int) -> float:
        warmed = min(1, (step + 1) / (0.03 * self.steps + 1))
        return self.learning_rate * warmed * min(1, 0.02 + (1 - step / self.steps) / 0.6)


def optimise(
    network: nn.Module, batches: torch.utils.data.Dataset[Any], losses: Losses, schedule: Schedule, team: Team, log: Log
) -> None:
    network.to(team.device, memory_format=torch.channels_last)  # type: ignore[call-overload]
    optimiser = torch.optim.AdamW(network.parameters(), weight_decay=0.02, fused=True)
    first = 0
    if schedule.checkpoint.exists():
        saved = torch.load(schedule.checkpoint, map_location=team.device, weights_only=True)
        network.load_state_dict(saved["network"])
        optimiser.load_state_dict(saved["optimiser"])
        first = saved["step"]
    shared = nn.parallel.DistributedDataParallel(network) if team.size > 1 else network
    shared.train(not schedule.keep_statistics)
    steps = range(first, schedule.steps)
    workers = loader_workers(schedule.workers, team.device)
    loader = torch.utils.data.DataLoader(
        batches, batch_size=None, sampler=steps, num_workers=workers, worker_init_fn=_share_cache
    )
    precision = quickest_type(team.device)
    for step, batch in zip(steps, loader, strict=True):
        with torch.autocast(team.device.type, torch.bfloat16, enabled=precision == torch.bfloat16):
            terms = losses(shared, batch)
        loss = torch.stack(list(terms.values())).sum()
        if not math.isfinite(loss.item()):
            raise Collapsed(f"The loss became NaN or infinite at step {step}: lower the learning rate.")
        optimiser.zero_grad()
        loss.backward()
        nn.utils.clip_grad_norm_(network.parameters(), 5.0)
        for group in optimiser.param_groups:
            group["lr"] = schedule.rate(step)
        optimiser.step()
        if team.rank == 0:
            if (step + 1) % schedule.checkpoint_steps == 0 or step + 1 == schedule.steps:
                _save(
                    schedule.checkpoint,
                    {"network": network.state_dict(), "optimiser": optimiser.state_dict(), "step": step + 1},
                )
            log(step, {name: term.item() for name, term in terms.items()})
    network.eval()


def loader_workers(wanted: int | None, device: torch.device) -> int:
    if multiprocessing.current_process().daemon:  # such as a Celery task's, which may have no children
        return 0
    if wanted is not None:
        return wanted
    # joblib counts what a container's quota and the affinity leave, where os.cpu_count() gives the host's cores.
    return 0 if device.type == "cpu" else min(_MOST_WORKERS, joblib.cpu_count() // _local_processes())


def _local_processes() -> int:
    return int(os.environ.get("LOCAL_WORLD_SIZE", 1))


def _share_cache(_: int) -> None:
    worker = torch.utils.data.get_worker_info()
    assert worker
    pictures.share_cache(worker.num_workers * _local_processes())


def _save(path: Path, state: dict[str, Any]) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    torch.save(state, unfinished := path.with_suffix(".part"))
    unfinished.replace(path)
