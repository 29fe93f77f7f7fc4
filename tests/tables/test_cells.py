import pandas as pd
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from hpnet.tables.cells import as_label, as_labels, as_text, as_texts


@pytest.mark.parametrize(
    "spellings",
    [("020", "20", 20.0, '="020"', "'020"), ("Old  Town ", "OLD TOWN"), ("1,50", 1.5), ("", "N/A")],
)
def test_spellings_of_a_label_meet(spellings):
    assert len({as_label(cell) for cell in spellings}) == 1


def test_different_labels_stay_apart():
    assert [as_label(cell) for cell in ("100", "10", "0", "None")] == ["100", "10", "0", "none"]


@settings(derandomize=True, max_examples=80, deadline=None, database=None)
@given(st.text("001aZ-/. nul", max_size=8) | st.text(max_size=6))
@example("00000")
@example("0012A")
def test_long_columns_of_identifiers_are_read_as_single_cells_are(cell):
    column = pd.Series([cell] * 20, dtype="str")
    assert (as_texts(column)[0], as_labels(column)[0]) == (as_text(cell), as_label(cell))
