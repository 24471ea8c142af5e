"""The half of a release that turns photos into vectors: the locator, the embedding and the normalisation."""

from collections.abc import Sequence
from copy import deepcopy
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import NamedTuple, Self

import cv2
import numpy as np
import torch

from copydetect import layout
from copydetect.decision.examiner import Share
from copydetect.devices import choose_device
from copydetect.embedding.description import TURNS, Description, as_probes
from copydetect.embedding.familiar import Familiar
from copydetect.embedding.landmarks import Landmarks
from copydetect.embedding.network import WIDTH, Architecture, EmbeddingNetwork
from copydetect.embedding.normalisation import Normalisation
from copydetect.embedding.paper import Paper
from copydetect.embedding.parts import PART_CHARGE, PARTS, Part, quad_of
from copydetect.embedding.restore import is_blank, prepare
from copydetect.embedding.signature import Signature
from copydetect.embedding.spotting import Page
from copydetect.locator.locate import MOST_PHOTOS, Masks, locate, room_for
from copydetect.locator.network import LocatorNetwork
from copydetect.locator.quads import UNIT, overlap, sides, straighten
from copydetect.photos import Photo
from copydetect.release import files
from copydetect.release.inference import on_device, precision_of

SMALLEST_SIDE = 24
_BATCH = 32
_SAME_VIEW = 0.8  # overlap
_SHOP = "shop."  # begins the names of its locator's weights


def architecture_in(folder: Path) -> Architecture:
    return Architecture(**files.read_json(folder / layout.ENCODER)["architecture"])


def normalisation_in(folder: Path) -> Normalisation:
    charge = files.read_json(folder / layout.ENCODER)["charge"]
    return Normalisation(**files.read_arrays(folder / layout.NORMALISATION), charge=charge)


@dataclass(frozen=True)
class ShopLocator:
    """Tuned on one shop's photos. It misreads other pictures, such as paperwork.

    So it is believed only if the picture is `familiar`, or the largest photo that it finds there.
    """

    network: LocatorNetwork
    familiar: Familiar


@dataclass(frozen=True)
class Networks:
    """As training needs them."""

    locator: LocatorNetwork
    embedding: EmbeddingNetwork
    shop: ShopLocator | None = None

    @classmethod
    def load(cls, folder: Path) -> Self:
        # Built without weights: drawing random ones takes longer than reading the real ones.
        with torch.device("meta"):
            locator, embedding = LocatorNetwork(), EmbeddingNetwork(architecture_in(folder))
        further = files.load_weights(locator, folder / layout.LOCATOR)
        files.load_weights(embedding, folder / layout.EMBEDDING)
        if not (familiar := files.read_json(folder / layout.ENCODER).get("familiar")):
            return cls(locator, embedding)
        files.take_weights(tuned := deepcopy(locator), further, _SHOP)
        return cls(locator, embedding, ShopLocator(tuned, Familiar.from_json(familiar)))

    def save(self, folder: Path, normalisation: Normalisation) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        tuned = files.weights_of(self.shop.network, _SHOP) if self.shop else {}
        files.save_weights(self.locator, folder / layout.LOCATOR, **tuned)
        files.save_weights(self.embedding, folder / layout.EMBEDDING)
        arrays = asdict(normalisation)
        charge = arrays.pop("charge")
        files.write_arrays(folder / layout.NORMALISATION, arrays)
        weights = [(folder / name).read_bytes() for name in layout.ENCODER_FILES if name != layout.ENCODER]
        settings = {"architecture": asdict(self.embedding.architecture), "charge": charge, "parts": PARTS}
        if self.shop:
            settings["familiar"] = asdict(self.shop.familiar)
        files.write_json(
            folder / layout.ENCODER, {"id": files.fingerprint(repr(settings).encode(), *weights), **settings}
        )


class _Seen(NamedTuple):
    """A picture's description but for its vectors."""

    quads: np.ndarray
    unstored: int = 0
    signature: Signature | None = None
    page: Page | None = None


class Encoder:
    """Two encoders with one `id` give the same vectors."""

    def __init__(
        self,
        networks: Networks,
        normalisation: Normalisation | None,
        device: torch.device,
        id: str = "",
        parts: Sequence[Part] = (),
    ) -> None:
        """Takes the networks over: they can't be trained afterwards. Without a normalisation it can only `embed`."""
        self.id, self.device, self.normalisation = id, device, normalisation
        self.precision, self._side = precision_of(networks.embedding, device), networks.embedding.architecture.side
        self._vectors, self._masks = on_device(networks.embedding, device), on_device(networks.locator, device)
        self._shop = networks.shop and (on_device(networks.shop.network, device), networks.shop.familiar)
        self._parts = [quad_of(part) for part in parts]

    @classmethod
    def load(cls, folder: Path, *, device: str = "auto") -> Self:
        settings = files.read_json(folder / layout.ENCODER)
        parts = settings.get("parts", ())  # an encoder of format 1 has none
        return cls(Networks.load(folder), normalisation_in(folder), choose_device(device), settings["id"], parts)

    def describe(
        self, photos: Sequence[Photo], query: bool = False, *, findable: bool = True, share: Share = map
    ) -> list[Description]:
        """Only a picture that is to be `findable` needs the vectors of its parts, which an idle core may `share`."""
        if not findable:
            return self._described(photos, query)
        halves = lambda: list(map(self._parts_of, photos)), lambda: self._described(photos, query)
        parts, described = share(lambda number: halves[number](), range(2))
        return [replace(one, parts=own) if one.sufficient else one for one, own in zip(described, parts, strict=True)]

    def _described(self, photos: Sequence[Photo], query: bool) -> list[Description]:
        assert self.normalisation is not None
        turns = TURNS if query else 1
        seen = [self._see(photo, query) for photo in photos]
        embeddings = self.embed(
            [(photo.pixels, quad) for photo, own in zip(photos, seen, strict=True) for quad in own.quads], turns
        )
        vectors = np.split(self.normalisation.apply(embeddings), np.cumsum([len(own.quads) * turns for own in seen]))
        return [
            Description(
                vectors=found[::turns].copy(),
                probes=as_probes(found),
                sufficient=len(found) > 0,
                parts=found[:0],
                landmarks=tuple(Landmarks.of(photo.pixels, quad) for quad in own.quads),
                **own._asdict(),
            )
            for photo, own, found in zip(photos, seen, vectors, strict=False)
        ]

    def _parts_of(self, photo: Photo) -> np.ndarray:
        assert self.normalisation is not None
        return self.normalisation.apply(self.embed([(photo.pixels, quad) for quad in self._parts]), PART_CHARGE)

    def views_of(self, photo: Photo) -> np.ndarray:
        """(V, 4, 2) unit quads: the whole, then the photos inside it."""
        if min(photo.size) < SMALLEST_SIDE or is_blank(photo.pixels):
            return np.zeros((0, 4, 2), np.float32)
        return np.stack([UNIT, *self._photos_in(photo.pixels, MOST_PHOTOS)]).astype(np.float32)

    def _see(self, photo: Photo, query: bool) -> _Seen:
        """A query gets further views: its sheet, and the rest of a long page's photos. They are never stored."""
        if not len(views := self.views_of(photo)):
            return _Seen(views)
        grey = cv2.cvtColor(photo.pixels, cv2.COLOR_RGB2GRAY)
        paper = Paper.of(grey)
        signature = Signature.of(grey) if paper.printed else None
        if not query:
            return _Seen(views, signature=signature)
        further = []
        if len(views) > 1 and (room := room_for(photo.pixels)) > MOST_PHOTOS:
            further += self._photos_in(photo.pixels, room)
        if paper.printed and (sheet := paper.sheet()) is not None:
            further.append(sheet)
        further = [quad for quad in further if all(overlap(quad, view) < _SAME_VIEW for view in views)]
        quads = np.stack([*views, *further]).astype(np.float32)
        return _Seen(quads, len(further), signature, Page(grey) if paper.printed else None)

    def _photos_in(self, pixels: np.ndarray, most: int) -> list[np.ndarray]:
        if self._shop:
            masks, familiar = self._shop
            own = _located(pixels, masks, most)
            if familiar.knows(self.content([(pixels, quad) for quad in [UNIT, *own[:1]]])):
                return own
        return _located(pixels, self._masks, most)

    def content(self, views: Sequence[tuple[np.ndarray, np.ndarray]]) -> np.ndarray:
        """As `Description.content`, of each picture and unit quad."""
        assert self.normalisation is not None
        return self.normalisation.apply(self.embed(views))[:, :-2]

    def embed(self, views: Sequence[tuple[np.ndarray, np.ndarray]], turns: int = 1) -> np.ndarray:
        """(len(views) × turns, WIDTH), before normalisation. A view is a picture and a unit quad in it."""
        square = self._side, self._side
        found = [np.zeros((0, WIDTH), np.float32)]
        for first in range(0, len(views), _BATCH // turns):
            batch = [
                np.rot90(prepared, turn)
                for pixels, quad in views[first : first + _BATCH // turns]
                for prepared in [prepare(straighten(pixels, quad * pixels.shape[1::-1], square))]
                for turn in range(turns)
            ]
            found.append(self._vectors(np.stack(batch)))
        return np.concatenate(found)


def _located(pixels: np.ndarray, masks: Masks, most: int) -> list[np.ndarray]:
    size = np.array(pixels.shape[1::-1], np.float32)
    inner = [quad for quad in locate(pixels, masks, most) if min(sides(quad * size)) >= SMALLEST_SIDE]
    return [quad for quad in inner if not is_blank(straighten(pixels, quad * size, (192, 192)))]
