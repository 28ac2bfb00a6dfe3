import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from runner.workloads import text_numbers
from runner.workloads.text_numbers import read_counted, read_numbers

CLEAN = "2 3\n1 -2.5 300\n0.04 5 6\n"


@pytest.fixture(params=[3, 2**18], ids=["words cut by blocks", "one block"])
def file(request, tmp_path, monkeypatch):
    monkeypatch.setattr(text_numbers, "_BLOCK_CHARACTERS", request.param)

    def save(text, encoding="utf-8"):
        (tmp_path / "numbers.raw").write_bytes(text.encode(encoding))
        return tmp_path / "numbers.raw"

    return save


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        CLEAN.rstrip(),
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace(" ", "\t"),
        CLEAN.replace(" ", "\N{NO-BREAK SPACE}"),
        "\ufeff" + CLEAN,
        "\n\n" + CLEAN.replace("\n", "  \n\n "),
        "2.\n3.000\n+1. -25E-1 3e+02 .04 005 6.0",
    ],
)
def test_files_as_people_save_them_give_the_same_array(file, text):
    found = read_counted(file(text), 2, np.float32)
    np.testing.assert_array_equal(found, np.float32([[1, -2.5, 300], [0.04, 5, 6]]), strict=True)


def test_integers_are_exact_however_they_are_written(file):
    path = file("18446744073709551615 18446744073709401617. 4. 1e3 1.50e1")
    assert read_numbers(path, np.uint64).tolist() == [2**64 - 1, 18446744073709401617, 4, 1000, 15]


@pytest.mark.parametrize(
    ("text", "dtype", "complaint"),
    [
        ("", "float32", ": the file is empty"),
        ("2", "float32", ": the file ends within its header of 2 sizes"),
        ("2\n1.5 3", "float32", ", line 2: the file must begin with its 2 sizes, but '1.5' is no"),
        ("-1 1 3", "float32", ", line 1: the file must begin with its 2 sizes, but '-1' is no"),
        (
            "2 2\n1 2\n3\n",
            "float32",
            ": the header promises 2 × 2 numbers, but the file ends after 3",
        ),
        ("1 2\r\n1 2\r\n\r\n3", "float32", ", line 4: the header promises 1 × 2 numbers, but more"),
        ("1e6 1e6\n1", "float32", "1,000,000 × 1,000,000 numbers, but the file has only 9 bytes"),
        ("1 2\n1\nten", "float32", ", line 3: 'ten' is not a number"),
        ("1 2\n1 nan", "float32", ", line 2: 'nan' is not a number"),
        ("1 2\n1 1_0", "int32", ", line 2: '1_0' is not a number"),
        ("1 2\n1 2,5", "float32", ", line 2: '2,5' has a comma"),
        ("1 2\n1 1e39", "float32", ", line 2: '1e39' is too large for float32"),
        ("1 2\n1 2.5", "int32", ", line 2: '2.5' is not a whole number"),
        ("1 2\n1 2147483648", "int32", ", line 2: '2147483648' is outside the range of int32"),
        ("1 2\n1 1e999999999", "int32", ", line 2: '1e999999999' is outside the range of int32"),
        ("1 2\n1 -1", "uint64", ", line 2: '-1' is outside the range of uint64"),
        pytest.param("1 1\n" + "0" * 5000, "float32", "0…' is not a number", id="endless word"),
    ],
)
def test_a_bad_file_is_refused_with_its_name_and_the_cause(file, text, dtype, complaint):
    with pytest.raises(ValueError, match=r"numbers\.raw") as refusal:
        read_counted(file(text), 2, dtype)
    assert complaint in str(refusal.value)


def test_what_is_no_text_file_of_a_fair_size_is_refused(file, tmp_path, monkeypatch):
    with pytest.raises(ValueError, match="not UTF-8 text"):
        read_numbers(file(CLEAN, "utf-16"), np.float32)
    with pytest.raises(ValueError, match=r"absent\.raw: no such file"):
        read_counted(tmp_path / "absent.raw", 1, np.float32)
    monkeypatch.setattr(text_numbers, "MAX_FILE_BYTES", 5)
    with pytest.raises(ValueError, match="at most"):
        read_numbers(file(CLEAN), np.float32)


@settings(derandomize=True, database=None, deadline=None, max_examples=50)
@given(
    values=st.lists(st.floats(allow_nan=False, allow_infinity=False), max_size=20),
    gap=st.text(" \t\r\n", min_size=1, max_size=3),
)
def test_any_floats_come_back_as_they_were_written(tmp_path_factory, values, gap):
    path = tmp_path_factory.getbasetemp() / "floats.raw"
    path.write_bytes(gap.join(map(repr, [len(values), *values])).encode())
    assert read_counted(path, 1, np.float64).tolist() == values
