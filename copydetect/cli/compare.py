"""`copydetect compare`."""

import json
from argparse import Namespace

from copydetect.api import release_in
from copydetect.attachments import placed, read_attachment
from copydetect.cli.console import count, note, say
from copydetect.cli.outputs import replacing
from copydetect.decision import Judgement, Verdict
from copydetect.detector.comparing import compare_files
from copydetect.photos import UnreadablePhoto
from copydetect.photos.claim import path_text
from copydetect.reports.evidence import draw_evidence
from copydetect.settings import Workspace


def compare(arguments: Namespace) -> int:
    workspace = Workspace.open(arguments.workspace)
    try:
        a, b = read_attachment(arguments.a), read_attachment(arguments.b)
    except UnreadablePhoto as error:
        if arguments.json:
            print(json.dumps(Judgement(Verdict.UNREADABLE, 0.0, reasons=(str(error),)).to_json()))
        raise
    release = release_in(workspace)
    found = compare_files(release, a, b)
    judgement, sides = found.judgement, ((arguments.a, found.a.part), (arguments.b, found.b.part))
    first, second = (placed(path_text(path), part) for path, part in sides)
    if arguments.json:
        print(json.dumps(judgement.to_json() | found.places | {"release": release.id, "unread": found.unread}))
    else:
        say(f"{judgement.verdict}: score {judgement.score:.2f}, {count(judgement.inliers, 'inlier')}")
        if judgement.reasons:
            say(", ".join(judgement.reasons))
        if found.a.part.place or found.b.part.place:
            say(f"{first} against {second}")
    if found.unread:
        note(f"not read: {found.unread}")
    if path := arguments.evidence:
        with replacing(path, (arguments.a, arguments.b)) as partial:
            picture = draw_evidence(found.a.decoded(), found.b.decoded(), judgement, names=(first, second))
            picture.save(partial, "JPEG" if path.suffix.lower() in (".jpg", ".jpeg") else "PNG")
        note(f"Wrote {path}")
    return 1 if found.unread else 0
