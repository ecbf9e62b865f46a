"""Builds and runs each side in a process of its own, and prints tables."""

import functools
import json
import os
import platform
import re
import subprocess
import sys
import tempfile
import venv
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).resolve().parents[2]
PEERS = ROOT / "benches" / "peers"
ENVIRONMENT = ROOT / "target" / "peers"

THREAD_VARIABLES = ["RAYON_NUM_THREADS", "OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS", "POLARS_MAX_THREADS"]


class Output(NamedTuple):
    text: str
    megabytes: float
    """The most that the process held."""

    def numbers(self):
        return [float(word) for word in self.text.split()]

    def seconds(self):
        return self.numbers()[0]


def run(*command, threads=1, **variables):
    # A forced kernel would slow numpy down.
    environment = {name: value for name, value in os.environ.items() if not name.startswith("OPENBLAS_")}
    environment |= {name: str(threads) for name in THREAD_VARIABLES} | variables
    with tempfile.TemporaryFile("w+") as output, tempfile.TemporaryFile("w+") as errors:
        process = subprocess.Popen(list(map(str, command)), cwd=ROOT, env=environment, stdout=output, stderr=errors)
        _, status, usage = os.wait4(process.pid, 0)
        output.seek(0)
        errors.seek(0)
        if status:
            sys.exit(f"{' '.join(map(str, command))} failed:\n{errors.read()}")
        bytes_in_unit = 1 if sys.platform == "darwin" else 1024
        return Output(output.read(), usage.ru_maxrss * bytes_in_unit / 1e6)


def python(script, *arguments, threads=1):
    return run(ENVIRONMENT / "bin" / "python", PEERS / script, *arguments, threads=threads)


def r(script, *arguments):
    return run("env", "--chdir", PEERS, "Rscript", script, *arguments)


@functools.cache
def build(bench):
    """The path of a benchmark's executable."""
    command = ["cargo", "bench", "--features", "parquet", "--bench", bench, "--no-run", "--message-format=json"]
    messages = map(json.loads, run(*command).text.splitlines())
    return next(message["executable"] for message in messages if message.get("executable"))


def install_peers():
    if not ENVIRONMENT.exists():
        venv.create(ENVIRONMENT, with_pip=True)
    run(ENVIRONMENT / "bin" / "pip", "install", "--requirement", PEERS / "requirements.txt")


def processor():
    description = Path("/proc/cpuinfo")
    if not description.exists():
        return platform.processor()
    fields = dict(re.findall(r"^(.*?)\s*: (.*)$", description.read_text(), re.MULTILINE))
    vectors = "AVX-512" if "avx512f" in fields.get("flags", "") else "no AVX-512"
    return f"{fields.get('model name')}, family {fields.get('cpu family')} model {fields.get('model')}, {vectors}"


def versions():
    wanted = re.findall(r"^[\w-]+", (PEERS / "requirements.txt").read_text(), re.MULTILINE)
    installed = json.loads(run(ENVIRONMENT / "bin" / "pip", "list", "--format=json").text)
    of_python = [f"{each['name']} {each['version']}" for each in installed if each["name"].replace("_", "-") in wanted]
    return "; ".join([processor(), run("rustc", "--version").text.strip(), ", ".join(of_python), r("versions.R").text.strip()])


def duration(seconds):
    """To three digits."""
    for unit, size in [("s", 1), ("ms", 1e-3), ("µs", 1e-6)]:
        if seconds >= size:
            return f"{seconds / size:.3g} {unit}"
    return f"{seconds * 1e9:.3g} ns"


def ratio(ours, theirs):
    return f"{ours / theirs:.2f} ({ours * 1e3:.0f} ÷ {theirs * 1e3:.0f})"


def print_table(headings, rows):
    """Each row is printed as soon as it has been measured."""
    print(f"\n| {' | '.join(headings)} |\n|---|{'--:|' * (len(headings) - 1)}")
    for cells in rows:
        print(f"| {' | '.join(cells)} |", flush=True)
