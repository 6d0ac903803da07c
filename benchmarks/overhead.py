"""What a step costs in jazz_nb and in its peers: the time from a reply until the next request has arrived.

    python -m venv peers && peers/bin/pip install -U pip && peers/bin/pip install --group peers
    python benchmarks/overhead.py --peers-python peers/bin/python

The loops take turns, each in a process of its own, and the median of the rounds counts.
"""

import argparse
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

import loops
from loopback import Server, printing


def measure(name: str, python: str, steps: int) -> tuple[float, float, float]:
    """Milliseconds a step, late steps over early ones, and megabytes left on disk."""
    with Server(printing(steps)) as server, tempfile.TemporaryDirectory() as folder:
        subprocess.run([python, loops.__file__, name, server.url], cwd=folder, stdin=subprocess.DEVNULL, check=True)
        stored = sum(path.stat().st_size for path in Path(folder).rglob("*") if path.is_file())
    assert len(server.gaps) >= steps, f"{name} stopped early"
    return server.mean_step(steps), server.late_over_early(), stored / 1e6


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--peers-python", type=Path, help="Without it, only jazz_nb is measured.")
    parser.add_argument("--steps", type=int, default=500)
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()
    pythons = dict.fromkeys(loops.OURS, sys.executable)
    if options.peers_python:
        pythons |= dict.fromkeys(loops.PEERS, str(options.peers_python.absolute()))
    rounds = [{name: measure(name, pythons[name], options.steps) for name in pythons} for _ in range(options.rounds)]
    medians = {name: [statistics.median(each[name][i] for each in rounds) for i in range(3)] for name in pythons}
    fastest = min((medians[name][0] for name in loops.PEERS if name in medians), default=float("nan"))
    print("| Loop | ms a step | Ratio to the fastest peer | Late over early | MB on disk |\n|" + " --- |" * 5)
    for name, (step, growth, stored) in medians.items():
        print(f"| {name} | {step:.1f} | {step / fastest:.2f} | {growth:.2f} | {stored:.1f} |")


if __name__ == "__main__":
    main()
