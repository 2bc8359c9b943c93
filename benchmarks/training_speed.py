"""Default training on TDC beside chemprop's, in one run. Leave the machine otherwise idle."""

import pandas as pd

from benchmarks.harness import MOLNF, WORK, peer, run, save
from benchmarks.speed import chemprop, compared, readable_copy
from benchmarks.tdc import trained
from molnf.studies.sources import fetch

if __name__ == "__main__":
    options = ["--target", "Y", "--structures", "as-drawn", "-o", "tdc-default.molnf"]
    ours = run(*MOLNF, "train", fetch("tdc_train_val.csv"), *options)
    theirs = run(peer("chemprop"), "train", "-i", readable_copy("tdc_train_val.csv"), "-o", "chemprop-default")
    chemprop(readable_copy("tdc_test.csv"), model="chemprop-default")
    their_error = pd.read_csv(WORK / "theirs.csv").Y - pd.read_csv(WORK / "tdc_test.csv").Y
    errors = {"molnf MAE": trained("default")["mae"], "chemprop MAE": round(their_error.abs().mean(), 3)}
    save("training_speed", compared(ours.seconds, theirs.seconds) | errors)
