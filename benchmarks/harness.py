"""What the benchmarks share: whole-process CPU time and memory, and tables."""

import math
import os
import resource
import subprocess
import sys
import tempfile
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

KBSHELL = str(Path(sys.executable).with_name("kbshell"))


class Run(NamedTuple):
    seconds: float  # user and system time of the process and its children
    megabytes: float
    output: str
    status: int


def run(command: Sequence[str | Path], cpu_limit: int = 120, cwd: Path | None = None) -> Run:
    """Run a command on one thread. Past the limit it is killed, and its status is negative."""

    def limit() -> None:
        resource.setrlimit(resource.RLIMIT_CPU, (cpu_limit, cpu_limit))

    environment = os.environ | {"OPENBLAS_NUM_THREADS": "1", "OMP_NUM_THREADS": "1"}
    environment.pop("PYTHONDONTWRITEBYTECODE", None)  # an installed program has its bytecode
    with tempfile.TemporaryFile("w+") as output:
        streams = {"stdin": subprocess.DEVNULL, "stdout": output, "stderr": subprocess.DEVNULL}
        process = subprocess.Popen(list(map(str, command)), cwd=cwd, env=environment, preexec_fn=limit, **streams)
        _, status, usage = os.wait4(process.pid, 0)
        process.returncode = os.waitstatus_to_exitcode(status)
        output.seek(0)
        return Run(usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024, output.read(), process.returncode)


def best(command: Sequence[str | Path], repeats: int = 3, cpu_limit: int = 120) -> Run:
    """The quickest of several runs; one that takes over five seconds is not repeated."""
    runs = [run(command, cpu_limit)]
    while len(runs) < repeats and runs[0].seconds < 5:
        runs.append(run(command, cpu_limit))
    return min(runs)


def geometric_mean(values: Iterable[float]) -> float:
    logarithms = [math.log(value) for value in values]
    return math.exp(sum(logarithms) / len(logarithms)) if logarithms else math.nan


def print_row(*cells: object) -> None:
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def print_header(*titles: str) -> None:
    """Start a Markdown table."""
    print()
    print_row(*titles)
    print_row(*["---"] * len(titles))
