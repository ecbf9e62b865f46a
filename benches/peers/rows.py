"""Reads what benches/support/export.rs writes."""

from pathlib import Path

import numpy as np


def read(folder, name):
    return np.fromfile(Path(folder) / name, dtype="<f8")


def load(folder):
    y = read(folder, "y")
    return read(folder, "x").reshape(len(y), -1), y
