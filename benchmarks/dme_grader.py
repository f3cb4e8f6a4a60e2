"""Train a grader of IDRiD's DME grade, as any label would be, on a schedule that suits one core.

Usage: python benchmarks/dme_grader.py DATA, where DATA holds adult/manifest.csv.
"""

from pathlib import Path
from tempfile import TemporaryDirectory

import typer

from serrata.training.pipelines.grader import train_grader


def main(data: Path, folds: int = 2, epochs: int = 8) -> None:
    with TemporaryDirectory() as out:
        card = train_grader(
            data / "adult" / "manifest.csv",
            out,
            task="other",
            label="dme_grade",
            folds=folds,
            epochs=epochs,
            frozen_stages=2,
        )
    print(*card.format_summary(), sep="\n")


if __name__ == "__main__":
    typer.run(main)
