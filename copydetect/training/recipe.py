"""What a training run does, and the presets."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Recipe:
    """With `contrastive` at 0 the loss is the paper's alone. `batch` counts anchors, over all processes together."""

    backbone: str = "resnet18.a1_in1k"
    side: int = 128
    pretrained: bool = True
    steps: int = 10
    tuning_steps: int | None = None  # in place of `steps`, for a network that already finds copies
    batch: int = 48
    learning_rate: float = 6e-4
    gamma: float = 0.4
    margin_s: float = 0.05
    margin_d: float = 0.1
    contrastive: float = 1.0
    temperature: float = 0.06
    # The weight of a fine-tuned network's distance from its old embeddings. With 0 it moves as freely as a backbone.
    keeping: float = 2.0
    # Anchors of earlier batches that serve the contrastive term as negatives: a batch alone holds few hard ones.
    memory: int = 2048
    tiers: tuple[str, ...] = ("basic", "intermediate", "advanced", "everyday")
    locator_steps: int = 200  # for a run with no locator to start from
    locator_tuning_steps: int = 0  # of the shop's own locator, for one that fine-tunes
    background: int = 512
    validation_queries: int = 20
    fit_queries: int = 80
    # None: loader processes on a GPU worker, and none on a CPU, where they would take cores from the network.
    workers: int | None = None
    checkpoint_steps: int = 100
    seed: int = 0


PRESETS = {
    "smoke": Recipe(
        pretrained=False,
        steps=2,
        batch=8,
        locator_steps=2,
        locator_tuning_steps=1,
        background=24,
        validation_queries=6,
        fit_queries=24,
    ),
    "quick": Recipe(),
    "cpu": Recipe(
        steps=1400,
        tuning_steps=200,
        locator_steps=5000,
        locator_tuning_steps=600,
        validation_queries=300,
        fit_queries=800,
    ),
    "paper": Recipe(
        backbone="resnet50.a1_in1k",
        side=224,
        steps=20_000,
        batch=128,
        learning_rate=3e-4,
        contrastive=0,
        locator_steps=20_000,
        locator_tuning_steps=600,
        validation_queries=1000,
        fit_queries=6000,
        checkpoint_steps=500,
    ),
}
