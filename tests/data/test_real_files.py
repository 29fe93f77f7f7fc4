"""Public sales files, read as they are. Skipped unless they lie in ../shared/data."""

from pathlib import Path

import pytest

from hpnet.data.options import DataOptions
from hpnet.features.dataset import load_dataset

FOLDER = Path(__file__).resolve().parents[3] / "shared" / "data"
# File, price, the date, coordinate and identifier columns, and the ignored ones.
FILES = [
    ("king_county.csv", "price", "date,lat,long,id", ""),
    ("king_county_2019_train.csv", "price", "date,lat,long,id", ""),
    (
        "sindian.xlsx",
        "Y house price of unit area",
        "X1 transaction date,X5 latitude,X6 longitude,No",
        "",
    ),
    ("boston.csv", "medv", "", ""),
    ("beijing.csv", "totalPrice", "tradeTime,Lat,Lng", "Unnamed: 0"),
    ("beijing_all_columns.csv", "totalPrice", "tradeTime,Lat,Lng,id", "url,price"),
    ("miami.csv", "SALE_PRC", "LATITUDE,LONGITUDE,PARCELNO", ""),
    ("lucas.csv", "price", "sdate,lat,long", ""),
    ("ames.csv", "SalePrice", "Yr Sold,Mo Sold,Latitude,Longitude,PID", "Order"),
    ("california.csv", "median_house_value", "latitude,longitude", ""),
    ("bengaluru.csv", "price", "", ""),
    ("singapore.parquet", "resale_price", "month,latitude,longitude,_id", ""),
]


@pytest.mark.parametrize(("name", "target", "special", "ignored"), FILES, ids=[f[0] for f in FILES])
def test_roles_are_right_and_little_is_screened(name, target, special, ignored):
    if not (FOLDER / name).exists():
        pytest.skip(f"{name} is not in {FOLDER}")
    dataset = load_dataset(DataOptions(path=str(FOLDER / name), target=target))
    assert ",".join(dataset.schema.names("date", "coordinate", "identifier")) == special
    assert ",".join(dataset.schema.names("ignore")) == ignored
    assert len(dataset.screened) <= max(1, 0.003 * len(dataset.train.sales))
