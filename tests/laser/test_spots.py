import pytest

from serrata.errors import InputError
from serrata.laser.spot_tables import read_plans, read_spot_pixels


def written(folder, text, name="spots.csv"):
    (folder / name).write_text(text, encoding="utf-8")
    return folder / name


@pytest.mark.parametrize(
    ("text", "scale"),
    [
        ("x_um,y_um\n0,0\n250.5,500\n", None),
        ("Right eye\n\nX (µm);Y (µm)\n0;0\n250,5;500\n", None),
        ("x [mm],y [mm]\n0,0\n0.2505,0.5\n", None),
        ("x,y\n0,0\n50.1,100\n", 5),
        ("x_px,y_px,um_per_px\n0,0,10\n25.05,50,10\n", None),
        ("x_px,y_px,x_um,y_um\n7,7,0,0\n8,8,250.5,500\n", 5),
    ],
)
def test_spots_in_any_unit_come_back_in_microns(tmp_path, text, scale):
    (plan,) = read_plans(written(tmp_path, text), um_per_px=scale)
    assert plan.points_um.ravel() == pytest.approx([0, 0, 250.5, 500])


def test_a_plan_file_and_pixels(tmp_path):
    text = '{"um_per_px": 4, "spots": [{"x": 1, "y": 2}, {"x": 51, "y": 2}], "status": "draft"}'
    (plan,) = read_plans(written(tmp_path, text, "plan.json"))
    assert plan.points_um.tolist() == [[4, 8], [204, 8]]
    assert read_spot_pixels(written(tmp_path, "x_um,y_um,x_px,y_px\n5,5,1,2\n")).tolist() == [
        [1, 2]
    ]


def test_one_table_holds_several_plans_however_their_eyes_are_spelt(tmp_path):
    text = "patient,eye,mode,x_um,y_um\na,OD,hand,0,0\na,OS,grid,0,0\nA,right,Hand,0,300\n"
    plans = read_plans(written(tmp_path, text), group="Mode")
    found = [(plan.name, plan.group, len(plan.points_um)) for plan in plans]
    assert found == [("A right", "hand", 2), ("A left", "grid", 1)]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("x,y\n0,0\n50,0\n", "`um_per_px`"),
        ("x_um,y_um\n0,0\n0.3,0\n", "Check the unit"),
        ("x_mm,y_mm\n0,0\n300,0\n", "Check the unit"),
        ("x,y,um_per_px\n0,0,0.005\n", "0.005 µm a pixel"),
        ("x,y,um_per_px\n0,0,5\n50,0,6\n", "one scale"),
        ("x_um,y_um\n0,0\n300,\n", "line 3"),
        ("plan,x_um,y_um\nA,0,0\n,300,0\n", "line 3.*blank"),
        ("patient,eye,x_um,y_um\nA,OD,0,0\nA,,300,0\n", "line 3.*blank"),
        ("plan,group,x_um,y_um\nA,hand,0,0\nA,hand.,300,0\n", "line 3.*same plan"),
        ("across,down\n0,0\n", "x_um and y_um"),
    ],
)
def test_doubtful_spots_are_refused_with_the_cause(tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        read_plans(written(tmp_path, text))
