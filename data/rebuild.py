"""Rebuild the shipped trunk and solubility model: `python -m data.rebuild`.

Finished steps are kept under `build/`. Delete that folder to start afresh.
"""

import torch

from data.solubility import build_model
from data.trunk import build_trunk
from molnf.models.storage import SHIPPED

NEVER_TRAINED_ON = ("sc2019-tight", "sc2019-loose", "biogen")

if __name__ == "__main__":
    torch.set_num_threads(1)
    build_trunk()
    build_model("shipped", NEVER_TRAINED_ON).to_file().write(SHIPPED)
