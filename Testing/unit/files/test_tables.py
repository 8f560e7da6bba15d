import csv

import pytest

from texshape.imaging.files.tables import write_csv


def rows_of(path):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.reader(file))


@pytest.mark.parametrize("name", ["=1+1", "+1", "-2", "@SUM(A1)", " =1", "\t1"])
def test_text_is_never_a_formula(tmp_path, name):
    write_csv(tmp_path / "a.csv", [{name: name}])
    assert rows_of(tmp_path / "a.csv") == [[f"'{name}"], [f"'{name}"]]


def test_numbers_stay_numbers_and_text_stays_whole(tmp_path):
    rows = [{"name": 'a,"b"\n膝', "size": -1.5}, {"size": float("nan"), "flag": True}]
    write_csv(tmp_path / "a.csv", rows)
    expected = [["name", "size", "flag"], ['a,"b"\n膝', "-1.5", ""], ["", "", "true"]]
    assert rows_of(tmp_path / "a.csv") == expected
