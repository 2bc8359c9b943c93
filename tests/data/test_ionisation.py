import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from data import ionisation
from data.ionisation import ionisation_constants, lift_terms


def test_only_a_lone_acid_or_base_ionises():
    acid, amine, amide, aniline, glycine = ionisation_constants(["CC(=O)O", "CCN", "CC(N)=O", "Nc1ccccc1", "NCC(=O)O"])
    assert acid > amine > 0
    assert amide == aniline == glycine == 0


@given(st.floats(-6.5, 0), st.floats(4, 8))
def test_the_lift_recovers_the_intrinsic_solubility(intrinsic, pk):
    constant = 10.0**-pk
    water = np.log10(10**intrinsic + np.sqrt(ionisation._BUFFERING * constant * 10**intrinsic))
    assert lift_terms(np.array([water]), np.array([constant]))[0] == pytest.approx([water - intrinsic, 1], abs=1e-9)
