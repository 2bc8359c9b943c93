import os
import subprocess
import sys
import zipfile
from pathlib import Path

from hatchling.builders.wheel import WheelBuilder

WITHOUT_EXTRAS = (
    "import sys; sys.modules.update(dask=None, distributed=None, lightgbm=None); from molnf.cli import main; main()"
)


def test_the_wheel_scores_a_file_away_from_the_checkout_and_names_a_missing_extra(tmp_path, samples):
    (wheel,) = WheelBuilder(str(Path(__file__).parents[1])).build(directory=str(tmp_path), versions=["standard"])
    assert Path(wheel).stat().st_size < 10_000_000
    with zipfile.ZipFile(wheel) as archive:
        archive.extractall(tmp_path / "site")

    def molnf(*arguments):
        call = [sys.executable, "-c", WITHOUT_EXTRAS, "predict", samples / "compounds.csv", *arguments]
        environment = os.environ | {"PYTHONPATH": str(tmp_path / "site")}
        return subprocess.run(call, cwd=tmp_path, env=environment, capture_output=True, text=True).stderr

    assert "Scored 38 of 40" in molnf("-o", "out.xlsx", "--report", "out.html")
    assert "pip install '.[dask]'" in molnf("-o", "parts", "--scheduler", "local")
    assert (tmp_path / "site" / "molnf" / "models" / "weights" / "trunk.safetensors").exists()
