"""The half of a release that judges pairs: the examiner's networks and settings, the screen and the MDE."""

from collections.abc import Mapping
from copy import deepcopy
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any, Self

import numpy as np
import torch
from torch import nn

from copydetect import layout
from copydetect.decision.examiner import Cascade
from copydetect.decision.fields import FieldModel
from copydetect.decision.mde import Calibration, Mde, Otherwise
from copydetect.decision.network import CellNetwork, PairNetwork, PatchNetwork
from copydetect.decision.screen import Screen
from copydetect.embedding.familiar import Familiar
from copydetect.release import files

_OTHERWISE = "otherwise."  # begins the names of its last layer's weights. The other layers are the same


@dataclass(frozen=True, eq=False)
class Verifier:
    """Only `screen` and `mde.otherwise.familiar` depend on the encoder.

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
        mde = Mde(pair.eval(), Calibration.from_json(own["calibration"]), flag_share, fields)
        if usual := own.get("otherwise"):
            files.take_weights((network := deepcopy(pair)).head, further, _OTHERWISE)
            familiar, calibration = Familiar.from_json(usual["familiar"]), Calibration.from_json(usual["calibration"])
            mde = replace(mde, otherwise=Otherwise(familiar, network, calibration))
        remembered = further.get("remembered", np.zeros((0, pair.head.in_features), np.float32))
        return cls(cells.eval(), patches.eval(), Cascade(**own["cascade"]), Screen(**own["screen"]), mde, remembered)

    def save(self, folder: Path) -> Mapping[str, Any]:
        """Writes the weights, and returns the rest, for release.json. That names the weights, so its id covers them."""
        network, usual = self.mde.network, self.mde.otherwise
        head = files.weights_of(usual.network.head, _OTHERWISE) if usual else {}
        together = _together(self.cells, self.patches, network)
        files.save_weights(together, folder / layout.EXAMINER, remembered=self.remembered, **head)
        return {
            "weights": files.fingerprint((folder / layout.EXAMINER).read_bytes()),
            "maps": network.maps,
            "features": network.features,
            "cascade": asdict(self.cascade),
            "screen": asdict(self.screen),
            "calibration": asdict(self.mde.calibration),
            "fields": self.mde.fields and asdict(self.mde.fields),
            "otherwise": usual and {"familiar": asdict(usual.familiar), "calibration": asdict(usual.calibration)},
        }


def _together(cells: CellNetwork, patches: PatchNetwork, pair: PairNetwork) -> nn.Module:
    return nn.ModuleDict({"cells": cells, "patches": patches, "pair": pair})
