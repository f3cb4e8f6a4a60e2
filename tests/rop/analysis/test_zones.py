import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from serrata.errors import InputError
from serrata.rop.analysis.zones import ZoneScale, compute_clock_direction, compute_clock_hours
from serrata.rop.findings import Zone, parse_zones


@pytest.mark.parametrize(
    ("distance", "estimated", "marked"),
    [
        (4.0, "I", "I"),
        (5.0, "I, posterior II", "I"),
        (7.0, "I, posterior II, II", "posterior II"),
        (9.0, "posterior II, II", "II"),
        (11.0, "II", "II"),
        (12.5, "II, III", "II, III"),
    ],
)
def test_zones_by_distance(distance, estimated, marked):
    assert ZoneScale.from_estimate().find_zones_at(distance) == parse_zones(estimated)
    assert ZoneScale.from_mark(3).find_zones_at(distance) == parse_zones(marked)


@settings(settings.get_profile("ci"))  # Seeded, and never timed.
@example(13, 1, 3)
@given(st.floats(0, 30), st.floats(0, 2), st.floats(2.3, 3.76))
def test_an_error_keeps_the_posterior_zones_and_the_true_zone(distance, error, true_fovea):
    scale = ZoneScale.from_estimate()
    beyond = int(distance > 2 * true_fovea) + int(distance > 2 * true_fovea + 2)
    assert list(Zone)[beyond] in scale.find_zones_at(distance)
    # Zone III lengthens follow-up, so it is the one zone that an error may remove.
    assert scale.find_zones_at(distance) - {Zone.III} <= scale.find_zones_at(distance, error)
    assert scale.find_zones_at(distance) | scale.find_zones_beyond(
        distance + error
    ) <= scale.find_zones_beyond(distance)


def test_clock_hours_run_clockwise_from_the_top():
    assert compute_clock_hours(np.array([[0, -1], [1, 0], [0, 1], [-1, 0]])).tolist() == [
        12,
        3,
        6,
        9,
    ]
    hours = np.arange(1, 13)
    assert (compute_clock_hours(compute_clock_direction(hours + 0.4)) == hours).all()


@pytest.mark.parametrize("ratio", [0, 30, float("nan")])
def test_an_implausible_fovea_is_refused(ratio):
    with pytest.raises(InputError, match=r"`fovea_dd` is .* must be from 1\.5 to 6"):
        ZoneScale.from_estimate(ratio)
