"""What users stored with a release still opens. released/N holds a run of format version N, stopped at step 2 of 4."""

import shutil

import pandas as pd
import pytest
from helpers import ROOT


@pytest.mark.parametrize("version", [1])
def test_a_stored_run_resumes(lle, here, version):
    shutil.copytree(ROOT / f"tests/released/{version}", here, dirs_exist_ok=True)
    before = pd.read_csv("run/log.csv")["generator"].tolist()
    assert "from step 2 to 4" in lle("train", "--resume", "-o", "run", "--device", "cpu").out
    assert pd.read_csv("run/log.csv")["generator"].tolist()[:2] == pytest.approx(before)
    lle("enhance", "low", "-o", "out", "--weights", "run/weights.safetensors")
