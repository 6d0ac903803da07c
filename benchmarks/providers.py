"""A run of 300 steps against each hosted provider's mock. No provider is reached.

python benchmarks/providers.py [NAME ...]
"""

import contextlib
import sys
import tempfile
from pathlib import Path

sys.path.append(str(Path(__file__).parents[1] / "tests"))

from support.long_run import Findings, Scenario
from support.wires import HOSTED

FIGURES = 40
KINDS = {kind.__name__: kind for kind in HOSTED}


def main(names: list[str]) -> None:
    if unknown := [name for name in names if name not in KINDS]:
        sys.exit(f"There is no mock of {unknown[0]}. Choose from {', '.join(KINDS)}.")
    for name in names or KINDS:
        with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder), KINDS[name]() as wire:
            window = 84_000 if wire.most_images >= FIGURES else 56_000  # figures that are not sent take no room
            run = Scenario(steps=300, figures=FIGURES, window=window).play(wire)
            print(name, Findings.of(run, wire), flush=True)


if __name__ == "__main__":
    main(sys.argv[1:])
