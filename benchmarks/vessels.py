"""Does the vessel front lie at the ridge, and does vascular severity rank the grades?

python benchmarks/vessels.py GRADED_MANIFEST [--split validation]

The ridge is the one that the network outlines in a photograph graded stage 1-3. The vessel
measurements do not use it.
"""

from collections import defaultdict

import numpy as np
from common import each, labelled_rows
from sklearn.metrics import roc_auc_score

from serrata.rop.analysis.grading import grade_eye
from serrata.rop.analysis.image import measure_view
from serrata.rop.analysis.vascular_severity import compute_vascular_severity
from serrata.rop.analysis.vascularisation import find_vessel_fronts
from serrata.rop.analysis.zones import compute_clock_hours
from serrata.vision.field import read_canvas
from serrata.vision.structures import load_shipped_model, segment_canvas

MIN_OUTLINE_POINTS = 40
"""With fewer, the ridge only clips a corner of the clock hour."""


def measure_photograph(row):
    model = load_shipped_model()
    view = measure_view(segment_canvas(read_canvas(row.image), model), model.settings)
    grading = grade_eye([view])
    if not (coverage := grading.hour_coverage):
        return None
    fronts_dd = find_vessel_fronts(grading.registration)
    ridge_hours = []
    if view.ridge_pieces:
        outline = grading.registration.positions[0].to_eye(view.ridge_outline)
        ridge_hours = np.flatnonzero(np.bincount(compute_clock_hours(outline)) > MIN_OUTLINE_POINTS)
    ridges_dd = {hour: coverage.ridge_dd[hour] for hour in ridge_hours}
    return {
        "severity": compute_vascular_severity([view]),
        "has_front": bool(fronts_dd),
        "reach_errors": [abs(coverage.reach_dd[hour] - dd) for hour, dd in ridges_dd.items()],
        "front_errors": [abs(fronts_dd[h] - dd) for h, dd in ridges_dd.items() if h in fronts_dd],
    }


def print_share_within_1_dd(title, errors_dd):
    count = sum(error <= 1 for error in errors_dd)
    print(f"  {title}: {count} of {len(errors_dd)} ({count / max(len(errors_dd), 1):.0%})")


def main():
    rows = labelled_rows(__doc__)
    by_grade = defaultdict(list)
    for row, result in zip(rows, each(measure_photograph, rows), strict=True):
        if result:
            by_grade[row.row.get_text("label")].append(result)

    staged = [result for stage in "123" for result in by_grade[f"stage {stage}"]]
    reach_errors = [result["reach_errors"] for result in staged if result["reach_errors"]]
    print("Within 1 DD of the ridge, with the disc in view")
    print_share_within_1_dd("vessel reach, by photograph", [*map(np.median, reach_errors)])
    print_share_within_1_dd("vessel reach, by clock hour", np.concatenate(reach_errors))
    fronts = [error for result in staged for error in result["front_errors"]]
    print_share_within_1_dd("fronts that were called, by clock hour", fronts)

    scores = {}
    for grade, results in sorted(by_grade.items()):
        scores[grade] = [result["severity"] for result in results if result["severity"]]
        quartiles = np.percentile(scores[grade] or [np.nan], [25, 50, 75]).round(1)
        front_count = sum(result["has_front"] for result in results)
        print(f"{grade}: a front in {front_count} of {len(results)}; severity {quartiles}")
    truth = [0] * len(scores["normal"]) + [1] * len(scores["A-ROP"])
    area = roc_auc_score(truth, scores["normal"] + scores["A-ROP"])
    print(f"Vascular severity, A-ROP against normal: AUC {area:.3f}")


if __name__ == "__main__":
    main()
