"""The dual triplet loss with online mining, and a contrastive term over the batch."""

import torch
from torch.nn import functional

from copydetect.training.recipe import Recipe


def dual_triplet(
    anchors: torch.Tensor, duplicates: torch.Tensor, negative: torch.Tensor, alike: torch.Tensor, recipe: Recipe
) -> torch.Tensor:
    """(1 − γ) · max(0, d(a,p) − d(a,s) + margin_d) + γ · max(0, d(a,s) − d(a,n) + margin_s), averaged over anchors.

    `anchors` and `duplicates` are (N, D) of unit length. `negative` and `alike` are (N, N) masks: which other anchors
    are certainly no copy, and which are of the same kind. `s` is the nearest negative of the same kind and `n` the
    nearest of another. An anchor with no look-alike in the batch puts its duplicate before `n` instead.
    """
    distance = 1 - anchors @ anchors.T
    similar, dissimilar = negative & alike, negative & ~alike
    has_similar, has_dissimilar = similar.any(1), dissimilar.any(1)
    # No cosine distance is near 4, so an anchor with no negative at all adds nothing.
    to_dissimilar = distance.masked_fill(~dissimilar, 4).amin(1)
    to_similar = torch.where(has_similar, distance.masked_fill(~similar, 4).amin(1), to_dissimilar)
    to_duplicate = 1 - (anchors * duplicates).sum(1)
    copies_first = functional.relu(to_duplicate - to_similar + recipe.margin_d)
    alikes_next = functional.relu(to_similar - to_dissimilar + recipe.margin_s) * (has_similar & has_dissimilar)
    return ((1 - recipe.gamma) * copies_first + recipe.gamma * alikes_next).mean()


def contrastive(
    anchors: torch.Tensor,
    duplicates: torch.Tensor,
    negative: torch.Tensor,
    temperature: float,
    earlier: tuple[torch.Tensor, torch.Tensor] | None = None,
) -> torch.Tensor:
    """Each true pair against the negatives of its own views, and against all the wrong pairs of the batch.

    The second half is what makes one threshold serve every query, which is what µAP measures. `earlier` holds the
    (M, D) anchors of earlier batches, and an (N, M) mask of those that are negatives too.
    """
    views = torch.cat([anchors, duplicates])
    others, negative = views, negative.repeat(2, 2)
    if earlier:
        others, negative = torch.cat([views, earlier[0]]), torch.cat([negative, earlier[1].repeat(2, 1)], 1)
    wrong = (views @ others.T / temperature).masked_fill(~negative, -1e4).logsumexp(1)
    right = ((anchors * duplicates).sum(1) / temperature).repeat(2)
    pooled = wrong.logsumexp(0) - torch.tensor(len(views)).log()
    return (functional.softplus(wrong - right).mean() + functional.softplus(pooled - right).mean()) / 2
