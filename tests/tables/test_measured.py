import numpy as np
import pytest

from molnf.errors import InputError
from molnf.tables.measured import parse_values, read_measurements
from molnf.tables.read import open_table


@pytest.fixture
def measure(file):
    def measure(header, *rows, target="sol", name="in.csv", **options):
        with open_table(file("\n".join([f"smiles;{header}", *(f"CCN;{row}" for row in rows)]), name)) as table:
            return read_measurements(table, target, **options)

    return measure


@pytest.mark.parametrize(
    ("cell", "value", "bound", "unit"),
    [
        (3, 3, 0, None),
        (np.float32(0.5), 0.5, 0, None),
        (" -4.125 ", -4.125, 0, None),
        ("−0,125", -0.125, 0, None),
        ("1,234.5", 1234.5, 0, None),
        ("1.234,5", 1234.5, 0, None),
        ("1\u202f234,5", 1234.5, 0, None),
        ("1'234", 1234, 0, None),
        ("1,234,567", 1234567, 0, None),
        ("１２", 12, 0, None),
        ("1,5E-03", 0.0015, 0, None),
        ("2×10⁻³", 0.002, 0, None),
        ("2 x 10^3", 2000, 0, None),
        ("~5", 5, 0, None),
        ("ca. 5", 5, 0, None),
        ("5 ± 1", 5, 0, None),
        ("5+/-0.2 mg/mL", 5, 0, "mg/mL"),
        ("<1", 1, -1, None),
        ("≤ .5", 0.5, -1, None),
        ("<= -6", -6, -1, None),
        (">200 µM", 200, 1, "µM"),
        ("≥3 ug.mL-1", 3, 1, "ug.mL-1"),
    ],
)
def test_values_as_typed(cell, value, bound, unit):
    found = parse_values([cell])
    assert (found.values[0], found.bounds[0], found.unit) == (value, bound, unit)


def test_what_is_no_number_is_left_out_with_a_reason():
    blank = [None, float("nan"), "", " ", "n/a", "N.D.", "-", "#DIV/0!", "not tested"]
    other = [float("inf"), "1e999", "3-5", "5 10", "10²", "(2)", "2-", "<LOQ", "12 cloudy", "1.2.3", "2021-06-30"]
    found = parse_values(blank + other)
    assert np.isnan(found.values).all()
    assert found.left_out == {"no value": list(range(9)), "not a number": list(range(9, 20))}


@pytest.mark.parametrize(
    ("cells", "decimal", "values"),
    [
        (["1,234", "0,5"], None, [1.234, 0.5]),
        (["1,234", "0.5"], None, [1234, 0.5]),
        (["1.234", "7"], None, [1.234, 7]),
        (["1.234", "2.345,5"], None, [1234, 2345.5]),
        (["1.5", "2,5"], None, [1.5, 2.5]),
        (["1,234"], "comma", [1.234]),
        (["1,234"], "point", [1234]),
        (["1.234", "1.5"], "comma", [1234, np.nan]),
    ],
)
def test_decimal_mark_is_decided_by_the_column(cells, decimal, values):
    np.testing.assert_equal(parse_values(cells, decimal=decimal).values, values)


@pytest.mark.parametrize(("sure", "doubtful"), [("7", "1,234"), ("0,5", "1.234"), ("-0.5", "-3,125")])
def test_doubtful_decimal_mark_is_refused(measure, sure, doubtful):
    with pytest.raises(InputError, match=f"line 3: '{doubtful}'.*--decimal"):
        measure("sol", sure, doubtful)


def test_a_stored_number_has_no_decimal_mark(file):
    with open_table(file('{"smiles": "CCN", "y": 1.234}\n{"smiles": "CCS", "y": "0,5"}', "in.jsonl")) as table:
        assert read_measurements(table, "y").values.tolist() == [1.234, 0.5]


def test_summary(measure):
    found = measure("Sol", "<1 uM", "", "4", "2;5", "soluble", "3 µM")
    assert (found.values.tolist(), found.bounds.tolist()) == ([1, 4, 3], [-1, 0, 0])
    assert (found.structures, [record.line for record in found.records]) == (["CCN"] * 3, [2, 4, 7])
    assert (found.unit, found.without_unit) == ("uM", 1)
    assert list(found.left_out.values()) == [[3], [5], [6]]


@pytest.mark.parametrize(
    ("header", "rows", "target", "bounds"),
    [
        ("Standard Relation;Standard Value", ["'<';1", "'=';2", ";3", "'>=';4"], "Standard Value", [-1, 0, 0, 1]),
        ("relation;value;standard_relation;standard_value", ["<;1;>;2"], "standard_value", [1]),
        ("relation;value;standard_relation;standard_value", ["<;1;>;2"], "value", [-1]),
        ("mw;x;sol", ["45;>;1"], "sol", [1]),
        ("sol;qualifier", ["1;<"], "sol", [-1]),
        ("sol (uM);mw;sol_qualifier", ["1;45;<"], "sol (uM)", [-1]),
        ("logD;logD_op;sol", ["1;<;2"], "sol", [0]),
        ("op;sol", ["<;1", "odd;2", "<;>3"], "sol", [-1]),
    ],
)
def test_qualifier_column_makes_bounds(measure, header, rows, target, bounds):
    assert measure(header, *rows, target=target).bounds.tolist() == bounds


def test_qualifier_of_unknown_owner_is_asked_about(measure):
    table = ("relation;ic50;sol", "<;1;2")
    with pytest.raises(InputError, match="--qualifier-column"):
        measure(*table)
    assert measure(*table, qualifier_column="relation").bounds.tolist() == [-1]
    assert measure(*table, qualifier_column="none").bounds.tolist() == [0]


def test_units_must_agree(measure):
    assert measure("sol;units", "1;nM", "2;nM").unit == "nM"
    assert measure("dose;dose_unit;sol", "1;mg;2").unit is None
    for table in (("sol", "1 mM", "2 µM"), ("sol;Unit", "1;nM", "2;ug.mL-1")):
        with pytest.raises(InputError, match="line 3: the unit"):
            measure(*table)


def test_column_with_no_numbers(measure):
    with pytest.raises(InputError, match=r"no usable numbers.*'high'"):
        measure("sol", "high")
    with pytest.raises(InputError, match="no column 'sol'"):
        measure("mp", "1")
