"""Choose, check and group the photographs on which a grader is trained."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from scipy.cluster.hierarchy import DisjointSet

from serrata.errors import InputError
from serrata.io.headers import normalise_header
from serrata.io.opening import compute_file_digest
from serrata.io.photographs import read_photograph
from serrata.jobs import ProgressCallback, map_in_threads
from serrata.stats.classification import ClassIndices, score_single_attribute
from serrata.stats.splits import assign_folds
from serrata.training.datasets.labels import LABEL_COLUMNS, normalise_label, parse_class
from serrata.training.datasets.layouts import DatasetImage, ImageDataset
from serrata.vision.graders import MIN_CLASS_SIZE, TASK_CLASSES, GraderTask

_SHORTCUT_GAIN = 0.25
"""Of the way from chance to a perfect score."""


@dataclass(frozen=True, slots=True)
class GraderExample:
    source: DatasetImage
    label: str
    group: str
    size: tuple[int, int]


@dataclass(frozen=True, slots=True)
class GraderData:
    column: str
    classes: tuple[str, ...]
    training: Sequence[GraderExample]
    folds: ClassIndices
    """Of each training example."""
    test: Sequence[GraderExample]
    left_out: Mapping[str, int]
    """How many photographs, by reason."""
    warnings: tuple[str, ...]

    def get_class_indices(self, examples: Sequence[GraderExample]) -> ClassIndices:
        return np.array([self.classes.index(each.label) for each in examples], np.int64)


def check_data(
    collection: ImageDataset,
    task: GraderTask,
    *,
    column: str | None,
    mapping: Mapping[str, str],
    folds: int,
    seed: int,
    progress: ProgressCallback,
) -> GraderData:
    """Select and split the examples, or raise one `InputError` that lists every problem."""
    column = _find_label_column(collection, task, column)
    collection.report_unread_columns(column)
    problems = list(_list_mapping_problems(collection, task, column, mapping))
    left_out: Counter[str] = Counter()
    renamed = {normalise_label(label): _parse_class(name, task) for label, name in mapping.items()}
    chosen = []
    for each in collection.photographs:
        label = each.labels.get(column)
        if label and (name := renamed.get(normalise_label(label), parse_class(label, task))):
            chosen.append((each, name))
        else:
            left_out[f"labelled {label!r}" if label else "no label"] += 1

    examples = find_distinct_examples(chosen, left_out, problems, progress)
    training = [each for each in examples if not each.source.test]
    names = {each.label for each in training}
    natural = sorted(names, key=lambda name: (name.isdigit() and len(name), name))
    classes = tuple(name for name in TASK_CLASSES.get(task, natural) if name in names)
    test = [each for each in examples if each.source.test and each.label in names]
    if unseen := len(examples) - len(training) - len(test):
        left_out["in the test split, of a class that training lacks"] = unseen
    problems += _list_count_problems(training, classes, task, folds, left_out)
    if problems:
        raise InputError("\n  ".join(["The data cannot be used:", *problems]))

    truth = np.array([classes.index(each.label) for each in training])
    assigned = assign_folds(truth, [each.group for each in training], folds, seed)
    for index, name in enumerate(classes):
        if len(set(assigned[truth == index])) < 2:
            raise InputError(f"All of class {name!r} fell in one fold. Try another `seed`.")
    warnings = tuple(_list_warnings(training, classes, truth, assigned))
    return GraderData(column, classes, training, assigned, test, dict(left_out), warnings)


def _find_label_column(collection: ImageDataset, task: GraderTask, given: str | None) -> str:
    present = dict.fromkeys(name for each in collection.photographs for name in each.labels)
    wanted = [normalise_header(given)] if given else LABEL_COLUMNS[task]
    if column := next((name for name in wanted if name in present), None):
        return column
    if given and list(present) == ["label"]:
        return "label"
    if not present:
        raise InputError("No photograph has a label. Put each in its class's folder, or a table.")
    raise InputError(
        f"There are no labels under {' or '.join(map(repr, wanted))}. "
        f"Choose the column with `label`, from: {', '.join(present)}."
    )


def _parse_class(name: str, task: GraderTask) -> str | None:
    return parse_class(name, task) if name else None


def _list_mapping_problems(
    collection: ImageDataset, task: GraderTask, column: str, mapping: Mapping[str, str]
) -> Iterator[str]:
    labels = {each.labels[column] for each in collection.photographs if column in each.labels}
    for label, name in mapping.items():
        if normalise_label(label) not in map(normalise_label, labels):
            yield f"`mapping` names {label!r}; the labels are: {', '.join(sorted(labels))[:300]}."
        if name and not _parse_class(name, task):
            yield f"`mapping` gives {name!r}; use one of: {', '.join(TASK_CLASSES[task])}."


def _inspect_file(path: Path) -> tuple[str, tuple[int, int]] | InputError:
    try:
        size = read_photograph(path, min_size_px=1).size
    except InputError as error:
        return error
    return compute_file_digest(path), size


def find_distinct_examples(
    chosen: Sequence[tuple[DatasetImage, str]],
    left_out: Counter[str],
    problems: list[str],
    progress: ProgressCallback,
) -> list[GraderExample]:
    """Return one example per distinct file. Infants that share a file form one group."""
    found = map_in_threads(_inspect_file, [each.path for each, _ in chosen], "Checking", progress)
    copies, sizes, related = defaultdict(list), {}, DisjointSet()
    for (each, label), result in zip(chosen, found, strict=True):
        if isinstance(result, InputError):
            problems.append(str(result))
            continue
        digest, sizes[result[0]] = result
        copies[digest].append((each, label))
        related.add(digest)
        for owner in each.owners:
            related.add(owner)
            related.merge(digest, owner)

    examples = []
    groups: dict[str, str] = {}
    sides: dict[str, dict[bool, Path]] = defaultdict(dict)
    for digest, ((first, label), *others) in copies.items():
        name = first.owners[0] if first.owners else f"file {digest[:12]}"
        group = groups.setdefault(related[digest], name)
        sides[group] |= {each.test: each.path for each, _ in copies[digest]}
        if any(other != label for _, other in others):
            left_out["identical files with different labels"] += 1 + len(others)
            continue
        if others:
            left_out["a copy of another file"] += len(others)
        examples.append(GraderExample(first, label, group, sizes[digest]))
    problems += [
        f"{side[False]} is for training and {side[True]} for testing, but they are one "
        "photograph or one infant. Keep them in one split."
        for side in sides.values()
        if len(side) > 1
    ]
    return examples


def _list_count_problems(
    training: Sequence[GraderExample],
    classes: Sequence[str],
    task: GraderTask,
    folds: int,
    left_out: Mapping[str, int],
) -> Iterator[str]:
    if len(classes) < 2:
        reasons = "; ".join(f"{count} {reason}" for reason, count in left_out.items())
        yield (
            f"Training needs two classes, and has: {', '.join(classes) or 'none'}. "
            f"Left out: {reasons[:500] or 'nothing'}. Give a label its class with `mapping`"
            + (
                f"; the classes are: {', '.join(TASK_CLASSES[task])}."
                if task in TASK_CLASSES
                else "."
            )
        )
        return
    groups = [len({each.group for each in training if each.label == name}) for name in classes]
    for name, count in zip(classes, groups, strict=True):
        if count < 2:
            yield (
                f"Class {name!r} comes from one infant, so it cannot be both learnt and tested. "
                "Add more, or give its label no class in `mapping`."
            )
    if folds < 2:
        yield f"folds is {folds}; it must be 2 or more."
    elif folds > max(groups) > 1:
        yield f"No class has {folds} infants, one for each fold. Set `folds` to {max(groups)}."


def _list_warnings(
    training: Sequence[GraderExample],
    classes: Sequence[str],
    truth: ClassIndices,
    folds: ClassIndices,
) -> Iterator[str]:
    if nameless := sum(not each.source.owners for each in training):
        yield (
            f"NO INFANT IDS for {nameless} of {len(training)} photographs. One infant may be on "
            "both sides of a fold, so every figure may be too good. Give a table with an infant "
            "column, or a folder per infant inside each class."
        )
    elif all(each.group.startswith("group ") for each in training):
        yield "Folds follow the group column. Unless groups are infants, figures may be too good."
    for name, count in zip(classes, np.bincount(truth), strict=True):
        if count < MIN_CLASS_SIZE:
            yield (
                f"Class {name!r} has {count} photographs; with fewer than {MIN_CLASS_SIZE}, the "
                "grader will not be used. Add more, or give its label no class in `mapping`."
            )
    chance = 1 / len(classes)
    guesses = {
        "camera": score_single_attribute([each.source.camera for each in training], truth, folds),
        "image size": score_single_attribute([each.size for each in training], truth, folds),
    }
    for name, accuracy in guesses.items():
        if accuracy >= chance + _SHORTCUT_GAIN * (1 - chance):
            yield (
                f"The {name} alone predicts the label (balanced accuracy {accuracy:.2f}; chance is "
                f"{chance:.2f}). The grader may have learnt the {name} and not the disease."
            )
