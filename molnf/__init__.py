"""Solubility, or any molecular property, with a calibrated distribution for each molecule."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

# Loaded on first use, so that `molnf --help` needs no torch, and `MCNF` no RDKit.
_HOMES = {
    "InputError": "molnf.errors",
    "MCNF": "molnf.uq.mcnf",
    "MoleculeRegressor": "molnf.scoring.estimator",
    "load": "molnf.scoring.estimator",
    "predict": "molnf.scoring.frames",
    "predict_dask": "molnf.scoring.dask_frames",
}
__all__ = ["MCNF", "InputError", "MoleculeRegressor", "load", "predict", "predict_dask"]

if TYPE_CHECKING:
    from molnf.errors import InputError
    from molnf.scoring.dask_frames import predict_dask
    from molnf.scoring.estimator import MoleculeRegressor, load
    from molnf.scoring.frames import predict
    from molnf.uq.mcnf import MCNF


def __getattr__(name: str) -> Any:
    if name == "plots":
        return import_module("molnf.report.plots")
    if name not in _HOMES:
        raise AttributeError(f"module 'molnf' has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)


def __dir__() -> list[str]:
    return [*__all__, "plots"]
