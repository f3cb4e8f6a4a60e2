"""What the class names of published data sets mean for each grader's task.

>>> parse_class("Stage 2 ROP", GraderTask.STAGE), parse_class("Stage 2 ROP", GraderTask.ROP)
('2', 'yes')
>>> parse_class("Stage 2 ROP", GraderTask.TREATABLE) is None  # Needs the zone and plus too.
True
"""

import re
from collections.abc import Mapping

from serrata.vision.graders import GraderTask

LABEL_COLUMNS: Mapping[GraderTask, tuple[str, ...]] = {
    GraderTask.PLUS: ("plus", "label", "class"),
    GraderTask.STAGE: ("stage", "label", "class", "diagnosis"),
    GraderTask.TREATABLE: ("treatable", "type", "label", "class", "diagnosis"),
    GraderTask.A_ROP: ("type", "a_rop", "label", "class", "diagnosis"),
    GraderTask.ROP: ("rop", "label", "class", "diagnosis", "stage"),
    GraderTask.OTHER: ("label", "class"),
}
"""Where a task's label is looked for, in order."""

_NORMAL = r"normal|healthy|norop|immature|stage0"
_A_ROP = r"ap?rop|aggressive(posterior)?(rop)?"
_YES, _NO = "yes|y|true|1", "no|n|false|0"
_SPELLINGS: Mapping[GraderTask, Mapping[str, str]] = {
    # Bare numbers are not read as plus: one data set's 2 is pre-plus and another's is plus.
    GraderTask.PLUS: {
        "none": "none|no|normal|noplus",
        "pre-plus": "preplus(disease)?",
        "plus": "plus(disease)?|yes",
    },
    GraderTask.STAGE: {"0": f"{_NORMAL}|0"}
    | {n: f"(rop)?(stage)?{n}[abc]?(rop)?" for n in "12345"},
    GraderTask.TREATABLE: {
        "mild": f"{_NORMAL}|{_NO}|mild|type(2|ii)(rop)?",
        "treatable": f"{_A_ROP}|{_YES}|treatable|type(1|i)(rop)?|stage[45][abc]?(rop)?",
    },
    GraderTask.A_ROP: {"type 1": "type(1|i)(rop)?", "A-ROP": _A_ROP},
    GraderTask.ROP: {
        "no": f"{_NORMAL}|{_NO}",
        "yes": f"{_A_ROP}|{_YES}|rop|mild|(rop)?(stage|type)?[1-5][abc]?(rop)?",
    },
}


def normalise_label(label: str) -> str:
    """Return the spelling by which labels are compared; spreadsheets turn 2 into 2.0."""
    return re.sub(r"(?<=\w)[\s_-]+", "", label.strip().casefold().removesuffix(".0"))


def parse_class(label: str, task: GraderTask) -> str | None:
    """Return the class of `task` that `label` names, or None if it does not determine one."""
    if task is GraderTask.OTHER:
        return label.removesuffix(".0")
    spellings = _SPELLINGS[task].items()
    return next(
        (name for name, words in spellings if re.fullmatch(words, normalise_label(label))), None
    )


def parse_grade(label: str) -> str | None:
    """Return the classifier's grade for `label`, or None if it names no grade.

    >>> parse_grade("Stage_4A ROP"), parse_grade("Laser-treated ROP"), parse_grade("plus")
    ('stage 4', 'laser', None)
    """
    if parse_class(label, GraderTask.A_ROP) == "A-ROP":
        return "A-ROP"
    if re.fullmatch(
        r"(post)?laser(scars?|treated|treatment|spots?)?(rop)?", normalise_label(label)
    ):
        return "laser"
    stage = parse_class(label, GraderTask.STAGE)
    return "normal" if stage == "0" else stage and f"stage {stage}"
