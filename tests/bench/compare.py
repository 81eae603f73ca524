#!/usr/bin/env python3
"""Times the jobs of cuda.txt or cpu.txt in netc and in PyTorch, and prints a Markdown table."""

import argparse
import json
import statistics
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

import torch

from models import WORKLOADS
from pytorch import time_workload

HERE = Path(__file__).resolve().parent


@dataclass
class Job:
    net: str
    command: str
    precision: str
    constants: dict[str, int]

    @classmethod
    def parse(cls, line: str) -> "Job":
        net, command, precision, *settings = line.split()
        return cls(net, command, precision, {name: int(value) for name, value in (s.split("=") for s in settings)})


def output_of(*words: str | Path) -> str:
    done = subprocess.run(words, capture_output=True, text=True, check=False)
    if done.returncode:
        sys.exit(done.stderr)
    return done.stdout


def time_netc(job: Job, netc: Path, target: str) -> float:
    flags = ["--target", target, "--precision", job.precision, *(["--inference"] if job.command == "predict" else [])]
    for name, value in job.constants.items():
        flags += ["-D", f"{name}={value}"]
    with tempfile.TemporaryDirectory() as folder:
        executable = Path(folder, job.net)
        output_of(netc, "build", HERE / "nets" / f"{job.net}.net", "-o", executable, *flags)
        return float(json.loads(output_of(executable, "bench", job.command, "--json"))["ms"])


def time_pytorch(job: Job, target: str, compiles: bool) -> float | None:
    with torch.device(target):
        workload = WORKLOADS[job.net](**job.constants)
    if compiles and workload.is_recurrent:
        return None
    return time_workload(workload, job.command, job.precision, compiles)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("words", nargs="*", help="only the jobs whose line holds one of these")
    parser.add_argument("--target", choices=["cuda", "cpu"], default="cuda" if torch.cuda.is_available() else "cpu")
    parser.add_argument("--netc", type=Path, default=HERE.parent.parent / "build/netc")
    parser.add_argument("--no-compile", action="store_true", help="leave out torch.compile, which takes minutes")
    options = parser.parse_args()
    lines = (HERE / f"{options.target}.txt").read_text().splitlines()
    lines = [line for line in lines if any(word in line for word in options.words or [""])]
    if not lines:
        parser.error("no job has any of those words")

    print("| job | netc, ms | PyTorch, ms | torch.compile, ms | lead |\n| --- | ---: | ---: | ---: | ---: |")
    leads = []
    for line in lines:
        job = Job.parse(line)
        ours = time_netc(job, options.netc.resolve(), options.target)
        plain = time_pytorch(job, options.target, False)
        compiled = None if options.no_compile else time_pytorch(job, options.target, True)
        leads.append(min(time for time in (plain, compiled) if time) / ours)
        times = " | ".join(f"{time:.4g}" if time else "-" for time in (ours, plain, compiled))
        print(f"| {line} | {times} | {leads[-1]:.2f}x |", flush=True)
    device = torch.cuda.get_device_name() if options.target == "cuda" else f"{torch.get_num_threads()} threads"
    print(f"\nGeometric mean {statistics.geometric_mean(leads):.2f}x; {device}; PyTorch {torch.__version__}.")


if __name__ == "__main__":
    main()
