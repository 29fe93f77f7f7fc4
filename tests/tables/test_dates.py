import datetime

import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hpnet.data.options import DataOptions
from hpnet.data.roles import infer_schema
from hpnet.errors import HpnetError
from hpnet.tables.dates import infer_date_format, read_dates, to_dates
from hpnet.tables.reading import read_table


def dates(tmp_path, columns, **options):
    pd.DataFrame(columns).assign(town="a").to_csv(tmp_path / "sales.csv", index=False)
    table = read_table(tmp_path / "sales.csv")
    return to_dates(infer_schema(table, DataOptions(**options)).read(table).day).tolist()


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["01/02/2020", "25/12/2019"], ["2020-02-01", "2019-12-25"]),
        (["01/02/2020", "12/25/2019"], ["2020-01-02", "2019-12-25"]),
        (["1.2.2020 14:30", "25.12.2019 09:00"], ["2020-02-01", "2019-12-25"]),
        (["20141013T000000", "20150225T000000"], ["2014-10-13", "2015-02-25"]),
        ([20160925, 20121201], ["2016-09-25", "2012-12-01"]),
        ([960423, 970102], ["1996-04-23", "1997-01-02"]),
        (["2017-01", "2018-11"], ["2017-01-01", "2018-11-01"]),
        (["09-2018", "01-2019"], ["2018-09-01", "2019-01-01"]),
        ([2013.25, 2013.5, 2012.917], ["2013-04-02", "2013-07-02", "2012-12-01"]),
        ([43831, 44000], ["2020-01-01", "2020-06-18"]),
        (["March 3rd, 2020", "4 Jan 2021", "NULL"], ["2020-03-03", "2021-01-04", ""]),
        (["2020年3月4日", "2021年1月2日"], ["2020-03-04", "2021-01-02"]),
    ],
)
def test_written_dates(tmp_path, cells, expected):
    assert dates(tmp_path, {"sale_date": cells}) == expected


@pytest.mark.parametrize("months", [[5, 11], ["May", "November"]])
def test_year_and_month_columns(tmp_path, months):
    columns = {"Year Built": [1950, 1960], "Mo Sold": months, "Yr Sold": [2010, 2009]}
    assert dates(tmp_path, columns) == ["2010-05-01", "2009-11-01"]


@pytest.mark.parametrize(
    "cells",
    [
        ["01/02/2020", "03/04/2020"],
        ["25/12/2019", "12/25/2019", "26/12/2019"],
        [f"2020-03-0{day}" for day in range(1, 7)] + ["25/12/2019", "13/01/2020"],
        ["soon", "later"],
    ],
    ids=["either order", "both orders", "half converted by a spreadsheet", "no dates"],
)
def test_day_and_month_are_never_guessed(tmp_path, cells):
    with pytest.raises(HpnetError, match=r"'sale_date'.*--data\.date_format"):
        dates(tmp_path, {"sale_date": cells})


def test_the_option_settles_the_order(tmp_path):
    columns = {"date": ["01/02/2020", "03/04/2020"], "commute_time": [20, 35]}
    assert dates(tmp_path, columns, date_format="%m/%d/%Y") == ["2020-01-02", "2020-03-04"]


def test_the_sale_date_is_told_from_other_dates(tmp_path):
    first, second = ["2020-01-01", "2020-01-02"], ["2021-01-01", "2021-01-02"]
    assert dates(tmp_path, {"listed": first, "closed": second}) == second
    with pytest.raises(HpnetError, match=r"a, b all hold dates.*--data\.date"):
        dates(tmp_path, {"a": first, "b": second})


@settings(derandomize=True, max_examples=40, deadline=None, database=None)
@given(
    st.lists(st.dates(datetime.date(1990, 1, 1), datetime.date(2024, 1, 1)), min_size=1),
    st.sampled_from(["%d/%m/%Y", "%m/%d/%Y", "%Y%m%d", "%d.%m.%y", "%m/%d/%y", "%d %b %Y"]),
)
def test_dates_are_read_rightly_or_refused(days, written):
    cells = pd.Series([day.strftime(written) for day in days])
    try:
        found = infer_date_format(cells)
    except HpnetError:
        found = written
    assert to_dates(read_dates(cells, found)).tolist() == [day.isoformat() for day in days]
