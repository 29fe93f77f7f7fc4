import numpy as np
import pandas as pd
import pytest

from hpnet.data.options import DataOptions
from hpnet.data.roles import infer_schema
from hpnet.errors import HpnetError


def schema_of(name, cells, **options):
    return infer_schema(pd.DataFrame({name: cells * 30}), DataOptions(**options))


@pytest.mark.parametrize(
    ("name", "seen", "rising"),
    [
        ("G", ["C", "C +", "B -", "A++"], ["E", "C - Hist", "c", "C+", "C++", "B −", "A", "A ++"]),
        ("grade", ["A", "B", "C"], ["D", "C", "B", "B+", "A"]),
        ("Kitchen", ["TA", "Gd", "Ex", "None"], ["Po", "Fa", "TA", "Gd", "Ex"]),
        ("state", ["Poor", "Good", "Very Good"], ["poor", "Average", "Good", "V. Good"]),
    ],
)
def test_a_scale_rises_even_through_grades_that_training_lacked(name, seen, rising):
    [column] = schema_of(name, seen).having("number")
    assert (np.diff(column.numbers(pd.Series(rising))) > 0).all()
    assert column.text([*column.numbers(pd.Series(seen[:3])), np.nan]) == [*seen[:3], ""]


@pytest.mark.parametrize(
    ("name", "cells"),
    [
        ("wing", ["A", "B", "C"]),
        ("use", ["A-1", "B-2", "C-1"]),
        ("condition", ["A", "G", "E", "F"]),
    ],
)
def test_letters_that_are_no_scale(name, cells):
    assert schema_of(name, cells).names("category") == [name]


def test_a_label_outside_the_scale_is_unread_but_none_is_not():
    schema = schema_of("Kitchen", ["TA", "Gd", "Ex"])
    later = pd.DataFrame({"Kitchen": ["Gd", "shiny", "None"]})
    assert schema.unread(later, schema.read(later))["Kitchen"].tolist() == [False, True, False]


@pytest.mark.parametrize(
    ("rising", "order"),
    [
        (["ruin", "dated", "new"], ["Ruin", "dated", "new"]),
        (["A", "B", "C"], ["A", "C"]),
        (["5", "3", "1"], [5, 1]),
        (["1", "3", "5"], [1, 5]),
    ],
)
def test_the_users_order(rising, order):
    [column] = schema_of("state", rising, order={"State": order}).having("number")
    assert (np.diff(column.numbers(pd.Series(rising))) > 0).all()


def test_an_order_that_omits_labels_is_refused():
    with pytest.raises(HpnetError, match="does not place 'dated'"):
        schema_of("state", ["ruin", "dated", "new"], order={"state": ["ruin", "new"]})
