"""What the accuracy benchmarks share."""

import argparse
from pathlib import Path

from serrata.jobs import ignore_progress, map_in_threads
from serrata.rop.analysis.image import measure_view
from serrata.training.datasets.labelled_rows import read_labelled_rows
from serrata.vision.field import make_canvas
from serrata.vision.structures import load_shipped_model, segment_canvas


def labelled_rows(description, splits=("test",)):
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("manifest", type=Path)
    parser.add_argument("--split", nargs="+", default=splits)
    arguments = parser.parse_args()
    return read_labelled_rows(arguments.manifest, arguments.split)


def view_of_pixels(pixels, size=None, **options):
    model = load_shipped_model()
    structures = segment_canvas(make_canvas(pixels, size or pixels.shape[1::-1]), model)
    return measure_view(structures, model.settings, **options)


def each(work, items):
    return map_in_threads(work, items, "", ignore_progress)
