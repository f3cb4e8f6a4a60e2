"""Read, check and split the graded photographs on which the classifier is trained."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import get_args

from serrata.errors import InputError
from serrata.io.eyes import parse_eye
from serrata.jobs import ProgressCallback
from serrata.stats.splits import select_holdout_groups
from serrata.training.datasets.grader_data import GraderExample, find_distinct_examples
from serrata.training.datasets.labels import parse_grade
from serrata.training.datasets.layouts import read_dataset
from serrata.training.datasets.manifests import SPLITS, Split
from serrata.vision.classifier import GRADES

_HELD_OUT_SHARE = 0.15
_EYE_IN_FILE_NAME = re.compile(r".+_([LR])_\d+")


@dataclass(frozen=True, slots=True)
class GradedPhotograph:
    path: Path
    grade: str
    infant: str
    eye: str | None
    split: Split


@dataclass(frozen=True, slots=True)
class GradedData:
    photographs: Sequence[GradedPhotograph]
    left_out: Mapping[str, int]
    """The number of unused photographs, by reason."""
    tables: Sequence[Path]

    def select_split(self, split: Split) -> list[GradedPhotograph]:
        return [photograph for photograph in self.photographs if photograph.split == split]

    def count_grades(self) -> dict[str, list[int]]:
        """Count each grade's photographs in the train, validation and test splits."""
        counts = Counter((photograph.grade, photograph.split) for photograph in self.photographs)
        return {grade: [counts[grade, split] for split in get_args(Split)] for grade in GRADES}


def read_graded_data(data: Path, out: Path, seed: int, progress: ProgressCallback) -> GradedData:
    """Read a manifest with a `label` column, or class directories such as ROP-VL's.

    A test or validation split that `data` lacks is held out by infant. Raises one `InputError`
    that lists every problem.
    """
    collection = read_dataset(data, exclude=out)
    left_out: Counter[str] = Counter()
    graded = []
    for photograph in collection.photographs:
        label = photograph.labels.get("label")
        if label and (grade := parse_grade(label)):
            graded.append((photograph, grade))
        else:
            left_out[f"labelled {label!r}" if label else "no label"] += 1
    problems: list[str] = []
    if anonymous_count := sum(not photograph.owners for photograph, _ in graded):
        problems.append(f"{anonymous_count} photographs name no infant, so cannot be split by one.")
    examples = find_distinct_examples(graded, left_out, problems, progress)
    splits = _assign_splits(examples, seed)
    photographs = [
        GradedPhotograph(
            item.source.path, item.label, item.group, _get_eye(item), splits[item.group]
        )
        for item in examples
    ]
    graded_data = GradedData(photographs, dict(left_out), collection.tables)
    for split in ("train", "validation"):
        present = {photograph.grade for photograph in graded_data.select_split(split)}
        if missing := [grade for grade in GRADES if grade not in present]:
            problems.append(f"The {split} split has no photograph of: {', '.join(missing)}.")
    if problems:
        problems += [f"Left out: {count} {reason}." for reason, count in left_out.items()]
        raise InputError("\n  ".join([f"{data} cannot be used:", *problems]))
    return graded_data


def _assign_splits(examples: Sequence[GraderExample], seed: int) -> dict[str, Split]:
    """Return each infant's split. An infant with any validation photograph is all validation."""
    splits: dict[str, Split] = {item.group: "train" for item in examples}
    for item in examples:
        stated = "test" if item.source.test else item.source.labels.get("split", "train").lower()
        if SPLITS[stated] != "train":
            splits[item.group] = SPLITS[stated]
    held_out_splits: tuple[Split, ...] = ("test", "validation")
    for split in held_out_splits:
        if split not in splits.values():
            free = [item for item in examples if splits[item.group] == "train"]
            groups, grades = [item.group for item in free], [item.label for item in free]
            splits |= dict.fromkeys(
                select_holdout_groups(groups, grades, _HELD_OUT_SHARE, seed), split
            )
    return splits


def _get_eye(example: GraderExample) -> str | None:
    match = _EYE_IN_FILE_NAME.fullmatch(example.source.path.stem)
    text = example.source.labels.get("eye") or (match and match[1])
    return parse_eye(text) if text else None
