"""The half of a release that judges pairs: the examiner's networks and settings, the screen and the MDE."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any, Self

import numpy as np
import torch
from torch import nn

from copydetect import layout
from copydetect.decision.examiner import Cascade
from copydetect.decision.fields import FieldModel
from copydetect.decision.mde import Calibration, Familiar, Mde
from copydetect.decision.network import CellNetwork, PairNetwork, PatchNetwork
from copydetect.decision.screen import Screen
from copydetect.release import files


@dataclass(frozen=True, eq=False)
class Verifier:
    """Only `screen` and `mde.familiar` depend on the encoder.

    `remembered` is what the pair network's last layer read of some pairs that it was made with, a row each. Only a
    refit reads them.
    """

    cells: CellNetwork
    patches: PatchNetwork
    cascade: Cascade
    screen: Screen
    mde: Mde
    remembered: np.ndarray

    @classmethod
    def load(cls, folder: Path) -> Self:
        """A release of format 1 has no examiner. It gets the starter's, and keeps its screen, fields and flag share."""
        stored = files.read_json(folder / layout.RELEASE)
        own, flag_share = stored["mde"], stored["card"]["flag_share"]
        fields = own["fields"] and FieldModel(**own["fields"])
        if stored["format"] == 1:
            shipped = cls.load(layout.STARTER)
            mde = replace(shipped.mde, flag_share=flag_share, fields=fields)
            return replace(shipped, screen=Screen.from_format_1(own["screen"]), mde=mde)
        with torch.device("meta"):
            cells, patches, pair = CellNetwork(), PatchNetwork(), PairNetwork(own["maps"], own["features"])
        further = files.load_weights(_together(cells, patches, pair), folder / layout.EXAMINER)
        familiar = Familiar.from_json(own["familiar"]) if own.get("familiar") else None
        mde = Mde(pair.eval(), Calibration.from_json(own["calibration"]), flag_share, fields, familiar)
        remembered = further.get("remembered", np.zeros((0, pair.head.in_features), np.float32))
        return cls(cells.eval(), patches.eval(), Cascade(**own["cascade"]), Screen(**own["screen"]), mde, remembered)

    def save(self, folder: Path) -> Mapping[str, Any]:
        """Writes the weights, and returns the rest, for release.json. That names the weights, so its id covers them."""
        network = self.mde.network
        together = _together(self.cells, self.patches, network)
        files.save_weights(together, folder / layout.EXAMINER, remembered=self.remembered)
        return {
            "weights": files.fingerprint((folder / layout.EXAMINER).read_bytes()),
            "maps": network.maps,
            "features": network.features,
            "cascade": asdict(self.cascade),
            "screen": asdict(self.screen),
            "calibration": asdict(self.mde.calibration),
            "fields": self.mde.fields and asdict(self.mde.fields),
            "familiar": self.mde.familiar and asdict(self.mde.familiar),
        }


def _together(cells: CellNetwork, patches: PatchNetwork, pair: PairNetwork) -> nn.Module:
    return nn.ModuleDict({"cells": cells, "patches": patches, "pair": pair})
