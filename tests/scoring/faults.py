"""Imported by worker processes."""

import os

from molnf.scoring.chunk import score_chunk

POISON = "CCCCCCCCCCCCBr"


def dying_chunk(file, request, structures):
    if POISON in structures:
        os._exit(9)
    return score_chunk(file, request, structures)
