"""Trains the embedding network."""

from copy import deepcopy
from pathlib import Path

import faiss
import numpy as np
import torch
from torch import nn

from copydetect.devices import as_batch
from copydetect.embedding.network import WIDTH, Architecture, EmbeddingNetwork
from copydetect.embedding.restore import prepare
from copydetect.errors import CopydetectError
from copydetect.locator.quads import corners, straighten
from copydetect.training.batches import Batches, TripletBatch
from copydetect.training.corpus import Corpus
from copydetect.training.loop import Log, Schedule, Team, optimise
from copydetect.training.loss import contrastive, dual_triplet
from copydetect.training.pictures import read
from copydetect.training.recipe import Recipe

# Of the learning rate, for a network that is to keep what it knows. At a third it forgets more than one shop teaches.
_NUDGE = 0.06
# A trained ResNet's first layers have settled, and leaving them alone halves a step's time.
_SETTLED = ("conv1.", "bn1.", "layer1.", "layer2.")


class _Remembering(nn.Module):
    """The network, with its latest anchors and their places in the corpus. As buffers, they are in each checkpoint."""

    anchors: torch.Tensor
    numbers: torch.Tensor

    def __init__(self, network: EmbeddingNetwork, size: int) -> None:
        super().__init__()
        self.network = network
        self.register_buffer("anchors", torch.zeros(size, WIDTH))
        self.register_buffer("numbers", torch.full((size,), -1))

    def forward(self, views: torch.Tensor) -> torch.Tensor:
        return self.network(views)

    def remember(self, anchors: torch.Tensor, numbers: torch.Tensor) -> None:
        for kept, new in ((self.anchors, anchors.detach()), (self.numbers, numbers.to(self.numbers.device))):
            kept.copy_(torch.cat([new, kept])[: len(kept)])


def fresh_network(recipe: Recipe) -> EmbeddingNetwork:
    torch.manual_seed(recipe.seed)
    try:
        return EmbeddingNetwork(Architecture(recipe.backbone, recipe.side), pretrained=recipe.pretrained)
    except Exception as error:  # timm, the hub and its HTTP client each have errors of their own
        raise CopydetectError(
            f"Can't get the backbone {recipe.backbone} from huggingface.co ({str(error).splitlines()[0]}): "
            "check its name and the connection, or start from the champion's weights."
        ) from error


def kinds_of(corpus: Corpus, network: EmbeddingNetwork, device: torch.device) -> list[str]:
    """What makes photos look-alikes: their product, else their category, else their cluster before training."""
    kinds = [example.product or example.category for example in corpus.examples]
    if len(set(kinds)) == 1:
        kinds = [""] * len(kinds)
    unlabelled = [number for number, kind in enumerate(kinds) if not kind]
    if not unlabelled:
        return kinds
    network.to(device).eval()
    square = (network.architecture.side,) * 2

    def embed(numbers: list[int]) -> np.ndarray:
        found = []
        for first in range(0, len(numbers), 32):
            photos = [read(corpus.examples[number].path) for number in numbers[first : first + 32]]
            views = [prepare(straighten(photo, corners(*photo.shape[1::-1]), square)) for photo in photos]
            with torch.inference_mode():
                found.append(network(as_batch(np.stack(views), device)).cpu().numpy())
        return np.concatenate(found)

    sample = unlabelled[:: len(unlabelled) // 20_000 + 1]
    vectors = embed(sample)
    clusters = faiss.Kmeans(vectors.shape[1], max(1, len(sample) // 24), spherical=True, min_points_per_centroid=1)
    clusters.train(vectors)
    for first in range(0, len(unlabelled), 20_000):
        numbers = unlabelled[first : first + 20_000]
        for number, cluster in zip(
            numbers, clusters.assign(vectors if numbers == sample else embed(numbers))[1], strict=True
        ):
            kinds[number] = f"\0cluster {cluster}"
    return kinds


def train_embedding(
    network: EmbeddingNetwork, corpus: Corpus, recipe: Recipe, checkpoints: Path, team: Team, log: Log, *, trained: bool
) -> None:
    """`trained` says that the network already finds copies, and is only to be fine-tuned.

    With the recipe's `keeping`, its anchors stay near where they were, and their duplicates learn to follow.
    """
    if recipe.batch % team.size:
        raise CopydetectError(
            f"A batch of {recipe.batch} can't be shared by {team.size} processes: use a number that divides it."
        )

    def losses(shared: nn.Module, batch: TripletBatch) -> dict[str, torch.Tensor]:
        views = torch.cat([as_batch(batch.anchors, team.device), as_batch(batch.duplicates, team.device)])
        halves = shared(views).chunk(2)
        anchors, duplicates = (team.gather(half) for half in halves)
        negative, alike = (torch.as_tensor(mask, device=team.device) for mask in (batch.negative, batch.alike))
        with torch.autocast(team.device.type, enabled=False):
            terms = {"triplet_loss": dual_triplet(anchors, duplicates, negative, alike, recipe)}
            if recipe.contrastive:
                held = memory.numbers >= 0
                unrelated = batches.negatives(batch.numbers.tolist(), memory.numbers[held].tolist())
                earlier = memory.anchors[held], torch.as_tensor(unrelated, device=team.device)
                terms["contrastive_loss"] = recipe.contrastive * contrastive(
                    anchors, duplicates, negative, recipe.temperature, earlier
                )
                memory.remember(anchors, torch.as_tensor(batch.numbers))
        if before:
            moved = 1 - (halves[0][::2] * before(views[: len(halves[0]) : 2])).sum(1)
            terms["keeping_loss"] = recipe.keeping * moved.mean()
        return terms

    batches = Batches(corpus, kinds_of(corpus, network, team.device), recipe, team.rank, team.size)
    for name, weights in network.backbone.named_parameters():
        weights.requires_grad_(not (trained and name.startswith(_SETTLED)))
    before = deepcopy(network).to(team.device).requires_grad_(False).eval() if recipe.keeping else None
    # Such a network would lower its loss by drifting away from the remembered anchors, as no batch statistics stop it.
    memory = _Remembering(network, 0 if before else recipe.memory)
    rate = recipe.learning_rate * (_NUDGE if before else 1)
    schedule = Schedule(
        recipe.steps, rate, checkpoints / "embedding.pt", recipe.checkpoint_steps, recipe.workers, bool(before)
    )
    optimise(memory, batches, losses, schedule, team, log)
