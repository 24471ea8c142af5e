"""`copydetect ignore add`, `list` and `remove`."""

from argparse import Namespace

from copydetect.archive import Archive, require_archive
from copydetect.attachments import read_attachment
from copydetect.cli.console import count, note, say
from copydetect.detector import Detector, Unignorable
from copydetect.errors import CopydetectError
from copydetect.photos import UnreadablePhoto
from copydetect.settings import Workspace

_BY = "the command line"


def add(arguments: Namespace) -> int:
    if bool(arguments.pictures) == (arguments.match is not None):
        arguments.usage("name either pictures or a --match")
    failed = False
    with Detector.open(Workspace.open(arguments.workspace)) as detector:
        if arguments.match is not None:
            if not (pair := detector.archive.matches.get(arguments.match)):
                raise CopydetectError(f"There is no match {arguments.match}: `copydetect ignore list` suggests some.")
            entry = detector.ignore_shared(pair, _BY, arguments.note)
            say(f"Ignoring what match {pair.id} shares, as entry {entry.id}: {_matches(entry.pairs)} cleared.")
        for path in arguments.pictures:
            try:
                entry = detector.ignore(read_attachment(path).photo(), _BY, arguments.note or path.name)
                say(f"Ignoring {path}, as entry {entry.id}: {_matches(entry.pairs)} cleared.")
            except (UnreadablePhoto, Unignorable) as error:
                note(f"not added: {path}: {getattr(error, 'cause', error)}")
                failed = True
    return int(failed)


def show(arguments: Namespace) -> int:
    with _archive(arguments) as archive:
        entries, suggestions = archive.ignored.all(), archive.ignored.suggestions()
    for entry in entries:
        say(f"{entry.id}  {entry.at:%Y-%m-%d} by {entry.by}, {_matches(entry.pairs)} cleared  {entry.note}".strip())
    if not entries:
        note("The ignore list is empty. Add the shop's own pictures with: copydetect ignore add PICTURE")
    for one in suggestions:
        note(
            f"{one.customers:,} customers share {one.pair.original.name}, in {_matches(one.pairs)}. "
            f"If it is the shop's own: copydetect ignore add --match {one.pair.id}"
        )
    return 0


def remove(arguments: Namespace) -> int:
    with _archive(arguments) as archive:
        entry = archive.ignored.remove(arguments.id)
    say(f"Removed entry {entry.id}: {_matches(entry.pairs)} restored.")
    return 0


def _archive(arguments: Namespace) -> Archive:
    require_archive(workspace := Workspace.open(arguments.workspace))
    return Archive.open(workspace)


def _matches(number: int) -> str:
    return count(number, "match", "matches")
