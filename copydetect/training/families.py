"""Families of pictures that share something: each draws a few references, and queries that reuse or only resemble them.

A new kind of likeness is one function here, and one line in `FAMILIES`.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace

import cv2
import numpy as np

from copydetect.augment import (
    TIERS,
    Edited,
    everyday,
    frames,
    goods,
    paperwork,
    recapture,
    screenshots,
    staging,
    table6,
)
from copydetect.augment.canvas import Edit, Rng, between
from copydetect.augment.tiers import apply, choose
from copydetect.decision.network import Kind
from copydetect.locator.quads import area
from copydetect.training.corpus import Corpus, Example
from copydetect.training.pictures import read, saved
from copydetect.training.samples import Origin, Sample

_RARE_EDITS: dict[Edit, float] = {everyday.close_up: 0.07, frames.story: 0.03, everyday.negative: 0.04}
# Edits that leave a sheet's details to be read, in the order in which people would apply them.
_PAPER_EDITS: dict[Edit, float] = {
    everyday.trim: 0.45,
    everyday.markup: 0.3,
    everyday.turn: 0.04,
    everyday.tone: 0.08,
    everyday.watermark: 0.04,
    everyday.forward: 0.45,
    frames.border: 0.06,
    screenshots.screenshot: 0.1,
    frames.screen_photo: 0.05,
}
_SIBLINGS = 8
_SIBLING_EDITS: dict[Edit, float] = {everyday.trim: 0.5, everyday.markup: 0.4, everyday.forward: 0.6}
# Of two pictures in a page, the one that is this many times larger is its photo. Between the two, nobody can tell.
_PLAINLY_LARGER = 2.8
_TEMPLATES: tuple[Edit, ...] = (
    *[screenshots.page_with_adverts] * 6,
    *[screenshots.screenshot] * 2,
    everyday.watermark,
    everyday.markup,
    frames.screen_photo,
)


@dataclass(frozen=True)
class Studio:
    """What a family draws with. `props` are photos for grounds, prints and collages, which no archive holds."""

    rng: Rng
    props: Corpus

    def chance(self, share: float) -> bool:
        return bool(self.rng.random() < share)

    def seed(self) -> int:
        return between(self.rng, 0, 1 << 40)

    def prop(self, number: int | None = None) -> np.ndarray:
        return read(self.props.examples[(self.seed() if number is None else number) % len(self.props.examples)].path)

    def applied(self, pixels: np.ndarray, steps: Sequence[Edit]) -> np.ndarray:
        return apply(Edited.of(pixels), steps, self.rng, self.prop).pixels

    def some(self, edits: dict[Edit, float]) -> list[Edit]:
        return [edit for edit, share in edits.items() if self.chance(share)]

    def edited(self, pixels: np.ndarray, share: float = 1, tiers: Sequence[str] = TIERS) -> np.ndarray:
        if not self.chance(share):
            return pixels
        rare = self.some(_RARE_EDITS)
        return self.applied(pixels, [*rare, *choose(self.rng, ("everyday",) if rare else tiers)[: 1 if rare else None]])

    def tidied(self, pixels: np.ndarray, share: float) -> np.ndarray:
        """With everyday edits alone."""
        return self.applied(pixels, choose(self.rng, ("everyday",))) if self.chance(share) else pixels

    def saved(self, pixels: np.ndarray) -> np.ndarray:
        return saved(pixels, self.rng)

    def resent(self, pixels: np.ndarray) -> np.ndarray:
        """With edits that leave small print to be read."""
        return self.applied(pixels, self.some(_PAPER_EDITS) or [everyday.trim, everyday.mirror])


def origin_of(example: Example) -> Origin:
    return Origin(str(example.path), example.group, product=example.product, place=example.customer, real=True)


def printed_goods(studio: Studio, example: Example) -> Iterator[Sample]:
    """One product in several places, beside its catalogue picture; other goods in its place; and second shots."""
    rng, design, name = studio.rng, studio.seed(), f"goods {studio.seed()}"
    printed, art, boldness = studio.chance(0.6), studio.prop(), rng.uniform(1, 2.6) if studio.chance(0.5) else 1
    make = goods.printed_face if printed else goods.cut_out
    product, side = make(art, np.random.default_rng(design)), between(rng, 420, 720)
    if printed and studio.chance(0.5):
        other = goods.printed_face(art, np.random.default_rng(design), flavour=studio.prop())
    elif studio.chance(0.25):  # the same model in another colour
        other = np.ascontiguousarray(product[..., [1, 2, 0, 3]]) // np.array([1, 2, 1, 1], np.uint8)
    else:
        other = make(studio.prop(), np.random.default_rng(design if not printed else studio.seed()))
    bare, desks = studio.chance(0.25), studio.seed()

    def ground() -> np.ndarray:
        if studio.chance(0.7 if bare else 0.15):
            return staging.bare_desk(np.random.default_rng(desks if studio.chance(0.3) else studio.seed()), rng)
        return staging.any_ground(studio.prop(), rng)

    def shot(place: np.ndarray, thing: np.ndarray, placing: staging.Placing | None = None) -> np.ndarray:
        if not printed:  # a solid thing looks different from each side
            thing = staging.bent(thing, rng, rng.uniform(0, 0.012) * boldness)
        return staging.shoot(place, thing, placing or staging.Placing.anywhere(rng), rng, side, boldness)

    home, placing = ground() if bare else staging.any_ground(studio.prop(), rng), staging.Placing.anywhere(rng)
    if studio.chance(0.25):  # a parcel on a doorstep
        placing = replace(placing, half=rng.uniform(0.13, 0.3), least_view=0.8)
    first, origin = shot(home, product, placing), Origin(name, scene=name, product=name, place=name)
    yield Sample(first, origin)
    if studio.chance(0.6):
        listed, listing = goods.catalogue_picture(product, rng), Origin(f"{name} listed", product=name)
        yield Sample(listed, listing, catalogue=True)
        stained = studio.applied(listed, studio.some({everyday.stain: 0.7, everyday.trim: 0.3}))
        yield Sample(studio.tidied(stained, 0.6), listing, query=True)
    for number in range(2):
        elsewhere = studio.tidied(shot(ground(), product), 0.25)
        yield Sample(elsewhere, Origin(f"{name} {number}", product=name), query=True)
    if studio.chance(0.6):
        yield Sample(studio.edited(first), origin, query=True)
    if not bare:
        again = shot(home, product, placing.nudged(rng, 0.03 * studio.chance(0.5)))
        yield Sample(studio.tidied(again, 0.1), replace(origin, capture=f"{name} again"), query=True)
        swapped = shot(home, other, placing.nudged(rng, 0.03))
        yield Sample(studio.tidied(swapped, 0.25), Origin(f"{name} swapped", place=name), query=True)


def sheets(studio: Studio, example: Example) -> Iterator[Sample]:
    """Sheets of one form: as files, scanned, or photographed."""
    rng, form = studio.rng, studio.seed()
    while paperwork.style_of(form) != "app" and studio.chance(0.5):
        form += 1
    style, kind = paperwork.style_of(form), rng.random()
    on_paper = style not in ("app", "code")
    scanned, photographed = on_paper and kind < (0.6 if style == "receipt" else 0.12), on_paper and kind > 0.62
    desk, side, scale = staging.any_ground(studio.prop(), rng), between(rng, 700, 1024), rng.uniform(0.6, 1.1)

    sparse = not photographed and studio.chance(0.5)

    def sheet(number: int) -> tuple[np.ndarray, Origin]:
        pixels = paperwork.draw_sheet(form, number, studio.prop, sparse=sparse)
        if photographed:
            ground = desk if studio.chance(0.3) else staging.any_ground(studio.prop(), rng)
            pixels = staging.shoot(ground, staging.creased(pixels, rng), staging.Placing.anywhere(rng, 0.8), rng, side)
        elif scanned:
            pixels = cv2.resize(staging.scanned(pixels, rng), None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
        return pixels, Origin(f"form {form} {number}", form=f"form {form}")

    held = [sheet(number) for number in range(between(rng, 1, 2))]
    yield from (Sample(*one) for one in held)
    for pixels, origin in (held[0], held[-1]):
        forged = [everyday.overwrite] * (photographed and studio.chance(0.3))
        yield Sample(studio.applied(pixels, [*forged, *studio.some(_PAPER_EDITS)]), origin, query=True)
    for pixels, origin in (sheet(2), sheet(3)):
        yield Sample(studio.applied(pixels, studio.some(_PAPER_EDITS) * studio.chance(0.6)), origin, query=True)


def listed_goods(studio: Studio, example: Example) -> Iterator[Sample]:
    """The shop's catalogue picture: shown by the shop's own pages, or sent as the photo of the goods."""
    rng, name = studio.rng, f"listing {studio.seed()}"
    picture = read(example.path)
    if studio.chance(0.5):
        picture = goods.catalogue_picture(
            (goods.printed_face if studio.chance(0.5) else goods.cut_out)(picture, rng), rng
        )
    origin = Origin(name, example.group)  # the photo itself may be in the archive too
    yield Sample(picture, origin, catalogue=True)
    for number in range(2):
        page = paperwork.page_showing(picture, studio.seed())
        page = studio.applied(page, studio.some(_SIBLING_EDITS))
        stated = ((name, frozenset({Kind.SAME_FRAME})),)
        yield Sample(page, replace(origin, capture=f"{name} {number}", stated=stated), query=True)
    stained = studio.applied(picture, studio.some({everyday.stain: 0.8, everyday.crop: 0.4}))
    yield Sample(studio.tidied(stained, 0.3), origin, query=True)


def till_receipts(studio: Studio, example: Example) -> Iterator[Sample]:
    """One till's receipts, each printed, worn and scanned in its own way, so that no two agree in their finest ink."""
    rng, form = studio.rng, studio.seed()
    while paperwork.style_of(form) != "receipt":
        form += 1
    scale, sparse = rng.uniform(0.45, 1), studio.chance(0.5)

    def receipt(number: int) -> tuple[np.ndarray, Origin]:
        pixels = staging.till_printed(paperwork.draw_sheet(form, number, studio.prop, sparse=sparse), rng)
        own = scale * rng.uniform(0.85, 1.15)
        pixels = cv2.resize(staging.scanned(pixels, rng), None, fx=own, fy=own, interpolation=cv2.INTER_AREA)
        return pixels, Origin(f"form {form} {number}", form=f"form {form}")

    held = receipt(0)
    yield Sample(*held)
    for pixels, origin in (held, receipt(1), receipt(2), receipt(3)):
        yield Sample(studio.applied(pixels, studio.some(_SIBLING_EDITS)), origin, query=True)


def siblings(studio: Studio, example: Example) -> Iterator[Sample]:
    """Many files of one form that differ in little, so that retrieval finds an honest sheet's nearest."""
    form = studio.seed()
    while paperwork.style_of(form) not in ("app", "invoice") and studio.chance(0.8):
        form += 1
    sparse = studio.chance(0.85)

    def sheet(number: int, query: bool) -> Sample:
        pixels = paperwork.draw_sheet(form, number, studio.prop, sparse=sparse)
        edits = studio.some(_SIBLING_EDITS if query else {everyday.forward: 0.1})
        return Sample(studio.applied(pixels, edits), Origin(f"form {form} {number}", form=str(form)), query)

    yield from (sheet(number, query=False) for number in range(_SIBLINGS))
    yield from (sheet(number, query=True) for number in range(_SIBLINGS - 3, _SIBLINGS + 3))


def pages(studio: Studio, example: Example) -> Iterator[Sample]:
    """Photos in one page, under one stamp or on one screen."""
    template, seed = _TEMPLATES[between(studio.rng, 0, len(_TEMPLATES) - 1)], studio.seed()
    photo, frame, advertised = read(example.path), f"frame {seed}", template is screenshots.page_with_adverts

    def framed(pixels: np.ndarray, seed: int = seed, adverts: int = 1) -> Edited:
        if not advertised:  # the others lay the page out around the photo's shape
            pixels = cv2.resize(pixels, photo.shape[1::-1], interpolation=cv2.INTER_AREA)
        props = np.random.default_rng([seed, adverts])
        return template(Edited.of(pixels), np.random.default_rng(seed), lambda: studio.prop(between(props, 0, 1 << 30)))

    def worn(pixels: np.ndarray) -> np.ndarray:
        edits = table6.jitter, table6.noise, table6.quality, table6.opacity, table6.cutout
        return studio.applied(pixels, studio.some(dict.fromkeys(edits, studio.rng.uniform(0.2, 0.8))))

    def sent(pixels: np.ndarray) -> np.ndarray:
        return studio.applied(
            pixels, studio.some({everyday.trim: 0.15, everyday.forward: 0.3, table6.perspective: 0.5})
        )

    page, origin = framed(worn(photo) if studio.chance(0.2) else photo), replace(origin_of(example), frame=frame)
    larger = area(page.quads[0]) / area(page.quads[1]) if advertised else 1
    yield Sample(page.pixels, origin)
    for number in range(3 * (larger > 1 / _PLAINLY_LARGER)):
        yield Sample(sent(framed(worn(studio.prop())).pixels), Origin(f"{frame} {number}", frame=frame), query=True)
    if larger > _PLAINLY_LARGER:
        yield Sample(sent(framed(photo, adverts=2).pixels), origin, query=True)
    if (kind := studio.rng.random()) < 0.3:
        copy = studio.edited(page.pixels)
    elif kind < 0.5:
        copy = studio.edited(photo)
    else:
        copy = sent(framed(worn(photo), seed if kind < 0.8 else studio.seed()).pixels)
    yield Sample(copy, origin, query=True)


def moved_camera(studio: Studio, example: Example) -> Iterator[Sample]:
    """Two simulated shots of what one real photo shows."""
    photo, origin = read(example.path), replace(origin_of(example), scene=str(example.path))
    for query in (False, True):
        yield Sample(staging.second_shot(photo, studio.rng), replace(origin, capture=f"{origin.scene} {query}"), query)


def recaptured(studio: Studio, example: Example) -> Iterator[Sample]:
    """A photo on a screen or a print, shot as printed goods are: only its being a photo makes it a copy."""
    rng, photo, origin = studio.rng, read(example.path), replace(origin_of(example), capture=f"shown {studio.seed()}")
    yield Sample(photo, origin)
    for _ in range(2):
        around = studio.some({everyday.trim: 0.3, everyday.tone: 0.3, frames.border: 0.4, screenshots.screenshot: 0.12})
        shown = cv2.cvtColor(studio.applied(photo, around), cv2.COLOR_RGB2RGBA)
        room = staging.bare_desk(rng, rng) if studio.chance(0.4) else staging.any_ground(studio.prop(), rng)
        shot = staging.shoot(room, shown, staging.Placing.anywhere(rng), rng, between(rng, 400, 720))
        yield Sample(studio.applied(shot, studio.some({everyday.crop: 0.3, everyday.blur: 0.2})), origin, query=True)


def recaptured_closely(studio: Studio, example: Example) -> Iterator[Sample]:
    """A photo on a screen or a print that nearly fills the frame."""
    rng, photo, origin = studio.rng, read(example.path), origin_of(example)

    def shot(pixels: np.ndarray) -> np.ndarray:
        screen = studio.chance(0.6)
        mount = screenshots.screenshot if screen and studio.chance(0.25) else frames.on_a_sheet
        page = mount(Edited.of(pixels), rng, studio.prop)
        shown = (
            recapture.on_a_screen(page.pixels, studio.prop(), rng) if screen else recapture.on_paper(page.pixels, rng)
        )
        return recapture.shot_closely(shown, page.quads[0], rng)

    yield from (Sample(shot(photo), origin, query=True, honest=studio.chance(0.25)) for _ in range(3))


def defaced(studio: Studio, example: Example) -> Iterator[Sample]:
    """Pictures of which little is left alone: a few copies, and more honest photos."""
    photo, origin = read(example.path), origin_of(example)
    marks = studio.some({everyday.stain: 0.5, everyday.crop: 0.4, everyday.watermark: 0.3, frames.screen_photo: 0.4})
    for steps in ([everyday.markup, *marks], choose(studio.rng, TIERS[:3]), choose(studio.rng, TIERS[:3])):
        yield Sample(studio.applied(photo, steps), origin, query=True, honest=studio.chance(0.65))


Family = Callable[[Studio, Example], Iterator[Sample]]
# Each with how often it is drawn, for each query that is a real photo.
FAMILIES: dict[Family, float] = {
    printed_goods: 0.14,
    sheets: 0.16,
    pages: 0.09,
    moved_camera: 0.06,
    recaptured: 0.06,
    defaced: 0.06,
}
# The likenesses on which a network that has learnt from `FAMILIES` still errs.
HARD_FAMILIES: dict[Family, float] = {
    siblings: 0.5,
    pages: 0.6,
    recaptured_closely: 0.6,
    printed_goods: 0.15,
    defaced: 0.6,
}
# Those in which the proofreader or the page decides. Their pairs teach without an archive around them.
PAIRED_FAMILIES: dict[Family, float] = {
    sheets: 1,
    till_receipts: 0.3,
    listed_goods: 0.3,
    pages: 0.6,
    printed_goods: 0.3,
    recaptured_closely: 0.1,
}
