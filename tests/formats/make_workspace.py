"""Packs a small workspace of today's format: python tests/formats/make_workspace.py tests/formats/format-N.tar.xz

Add one whenever a format changes, and never remake one that has been released.
"""

import io
import json
import shutil
import sys
import tarfile
import tempfile
from dataclasses import replace
from pathlib import Path

from PIL import Image, ImageDraw

from copydetect.archive import ANY, DEFAULT_RULES, CaseFilter, ClaimOutcome, Decision, HoldRule, MatchFilter, Role
from copydetect.augment.sample import write_sample
from copydetect.detector import Detector
from copydetect.photos import Claim, Entry, decode, list_photos
from copydetect.release import Release
from copydetect.settings import Workspace
from copydetect.training.corpus import Corpus, Example
from copydetect.training.fitting import fit_mde
from copydetect.training.recipe import PRESETS
from copydetect.training.train import train
from pipelines.stages.snapshot import snapshot

SETTINGS = '[archive]\nstarter = false\n\n[detection]\ndevice = "cpu"\n\n[index]\nexact_up_to = 100\n'
RECEIVER = "https://shop.example/hook"


def tiny_release(photos, folder):
    corpus = Corpus(tuple(Example(path, path.stem) for path in photos))
    recipe = replace(PRESETS["smoke"], backbone="test_resnet", side=64, steps=30, locator_steps=2, background=128)
    train(corpus, Corpus(()), recipe, folder, start=None, checkpoints=folder.with_name("checkpoints"))
    fit_mde(folder, corpus, corpus, folder, queries=60, champion=None)
    return Release.load(folder)


def drawn_logo():
    image = Image.new("RGB", (240, 120), "white")
    ImageDraw.Draw(image).text((10, 35), "Nord & Co", "navy", font_size=44)
    image.save(file := io.BytesIO(), "PNG")
    return file.getvalue()


def fill(root, scratch):
    (root / "copydetect.toml").write_text(SETTINGS)
    write_sample(scratch / "claims", photos=120, size=(192, 144))
    release = tiny_release(sorted((scratch / "claims" / "images").iterdir()), scratch / "release")
    with Detector.open(Workspace.open(root)) as detector, list_photos([scratch / "claims"]) as listing:
        detector.make_live(release, version="1", lineage={"dataset": "v1"})
        detector.archive.events.subscribe(RECEIVER)
        list(detector.check(listing.entries, add=True))
        detector.forget(claim=listing.entries[-1].claim.claim)
        archive, source = detector.archive, listing.entries[0]
        twice = [replace(listing.entries[1], claim=Claim(claim, "Eva@Example.com")) for claim in ("gone", "settled")]
        *_, later = detector.check(twice, add=True)
        [settled] = [match.id for match in later.matches if match.reference.claim.claim == "gone"]
        archive.reviews.decide(settled, Decision.CONFIRMED, "reviewer")
        detector.forget(claim="gone")
        logo = [Entry(f"{claim}.png", drawn_logo(), Claim(claim)) for claim in ("signed", "signed too")]
        list(detector.check(logo, add=True))
        entry = detector.ignore(decode(drawn_logo()), "reviewer", "our logo")
        detector.maintain()
        pairs = list(archive.matches.all(MatchFilter()))
        archive.reviews.decide(pairs[0].id, Decision.CONFIRMED, "reviewer", "the same dent")
        case = archive.cases.get(pairs[0].reuse.case_id)
        archive.history.correct(case.id, {"amount": "1.249,00 €"}, "reviewer")
        archive.history.set_outcome({case.id: ANY}, ClaimOutcome.REFUSED, "reviewer", "sent twice")
        archive.rules.set([*DEFAULT_RULES, HoldRule(min_amount=5000)])
        archive.events.delivered(RECEIVER, 3)
        Image.open(source.source).save(root / "copy.jpg", quality=70)
        expected = {
            "release": release.id,
            "photos": archive.records.count(),
            "pairs": sorted([pair.id, pair.query.claim.claim, pair.reference.claim.claim] for pair in pairs),
            "reviewed": pairs[0].id,
            "settled": [settled],
            "outcomes": [case.claim],
            "statuses": {one.claim: one.status for one in archive.cases.page(CaseFilter(), limit=500)},
            "events": [event.id for event in archive.events.after(0, 10_000)],
            "due": {RECEIVER: archive.events.next_for(RECEIVER).id},
            "ignored": [entry.id, entry.pairs],
            "token": archive.tokens.create("shop", Role.SUBMIT),
            "source": source.claim.claim,
        }
    expected["dataset"] = snapshot(Workspace.open(root)).tag
    (root / "expected.json").write_text(json.dumps(expected))
    shutil.rmtree(root / "var" / "cache")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as workspace, tempfile.TemporaryDirectory() as scratch:
        fill(Path(workspace), Path(scratch))
        with tarfile.open(sys.argv[1], "w:xz") as packed:
            packed.add(workspace, ".", filter=lambda member: None if "hooks" in member.name else member)
