"""Shared by the scripts that write tests/suite/expected/.

Each script needs numpy, scipy, mpmath, statsmodels, scikit-learn or arviz, and no part of bayeslm.
"""

import math
import subprocess
from pathlib import Path

import numpy as np


def formula_data(rows, columns):
    """The same rows as `formula_data` in tests/suite/support.rs."""
    x = np.array([[math.sin((i + 1) * (j + 1) ** 2 * 0.37 + j) if j else 1.0 for j in range(columns)] for i in range(rows)])
    return x, 1 + 2 * x[:, 1] - x[:, 2] + 0.5 * np.array([math.sin(7.3 * (i * i)) for i in range(rows)])


def write(module, constants):
    """Writes (name, origin, nested list of numbers) triples as Rust constants."""
    text = f"//! Written by `tests/oracles/{module}.py`.\n"
    for name, origin, values in constants:
        values = np.array(values, dtype=float)
        kind = "f64"
        for length in reversed(values.shape):
            kind = f"[{kind}; {length}]"
        literal = repr(values.tolist()).replace("inf", "f64::INFINITY").replace("e+", "e")
        text += f"\n/// {origin}\npub const {name}: {kind} = {literal};\n"
    path = Path(__file__).parent.parent / "suite" / "expected" / f"{module}.rs"
    path.write_text(text)
    subprocess.run(["rustfmt", path], check=True)
