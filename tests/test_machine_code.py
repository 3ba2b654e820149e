"""Compiled kernels travel with the package."""

import os
import sys

import pytest

from commands import run
from logs import ROOT

CALL = """
import numpy as np
from spark_seqpat.kernels import hashes
mixed = hashes.mixed(np.ones(1, np.uint64))
print(mixed[0], hashes.__file__, *hashes._mix_all.stats.cache_hits.values())
"""


@pytest.mark.system
def test_a_zip_compiles_nothing_on_this_processor_and_still_runs_on_another(tmp_path):
    run(sys.executable, ROOT / "scripts" / "make_zip.py", tmp_path / "package.zip")
    env = os.environ | {"PYTHONPATH": str(tmp_path / "package.zip"), "HOME": "/dev/null/home"}
    here, elsewhere = (
        run(sys.executable, "-c", CALL, env=env | more, cwd=tmp_path).stdout.split()
        for more in ({}, {"NUMBA_CPU_NAME": "generic"})
    )
    assert "package.zip" in here[1]
    assert (here[2:], elsewhere[2:]) == (["1"], [])
    assert here[0] == elsewhere[0] == str(0x910A2DEC89025CC1)
