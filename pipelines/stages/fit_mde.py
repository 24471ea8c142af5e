"""Stage 5: refit the MDE and its threshold, which completes the candidate.

Its queries are drawn from the fit split, which training never saw. Labelled pairs are too rare for that, and come from
the train and validation splits too: they only teach the pair network, which reads nothing of the encoder.
"""

import shutil
from pathlib import Path

from copydetect.archive import Archive
from copydetect.detector.loading import load_release
from copydetect.release.encoder import Encoder
from copydetect.training import fitting
from copydetect.training.recipe import PRESETS
from pipelines.datasets.dataset import LEARNT_FROM
from pipelines.datasets.registry import Registry
from pipelines.presets import listed_pairs
from pipelines.progress import Progress, counter, silent
from pipelines.references import Artifact, DatasetVersion, Request
from pipelines.tracking import code
from pipelines.tracking.runs import Run, fingerprint

RELEASE = "release"
_FIRST_PROFILE, _FIRST_FLAG_SHARE = "default", 0.005


def fit_mde(
    run: Run, version: DatasetVersion, encoder: Artifact, request: Request, progress: Progress = silent
) -> Artifact:
    dataset, weights = Registry(run.workspace).checkout(version.tag), run.tracking.fetch(encoder)
    with Archive.open(run.workspace) as archive:
        live = archive.releases.live()
        champion = load_release(run.workspace.settings, archive.releases.folder(live.release)) if live else None
    profile = request.profile or (champion.profile if champion else _FIRST_PROFILE)
    flag_share = request.flag_share or (champion.card["flag_share"] if champion else _FIRST_FLAG_SHARE)
    queries, detection = PRESETS[request.preset].fit_queries, run.workspace.settings.detection
    encoder_id = Encoder.load(weights, device="cpu").id
    data = dataset.digest(*LEARNT_FROM), repr(dataset.learnt_reviews())
    work = fingerprint(encoder_id, data, profile, flag_share, queries, code.digest())
    run.log(tags={"fitting_key": work, "profile": profile, "flag_share": flag_share})

    def keep_champion(out: Path) -> str:
        assert champion
        shutil.copytree(champion.folder, out, copy_function=shutil.copyfile, dirs_exist_ok=True)
        return "not fitted: the champion has had this fitting"

    def fit(out: Path) -> str:
        report = fitting.fit_mde(
            weights,
            dataset.corpus("fit"),
            dataset.labelled(listed_pairs(queries)),
            out,
            profile=profile,
            flag_share=flag_share,
            queries=queries,
            champion=champion.folder if champion else None,
            tuned_from=run.tag("tuned_from"),
            threads=detection.threads,
            advance=counter(progress, "drawn queries and labelled pairs examined"),
            **detection.release_options,
        )
        run.log(metrics=report.metrics, tags={"fitting_notes": "\n".join(report.notes)})
        return " ".join([f"profile {profile}, set to flag {flag_share:.2%} of honest photos.", *report.notes])

    if live and live.lineage.get("fitting_key") == work:
        return run.once(RELEASE, live.release, keep_champion)
    return run.once(RELEASE, fingerprint(work, live and live.release), fit)
