"""`python peer.py NAME` learns log price from train.csv, and values test.csv into valued.csv."""

import sys
from typing import Any

import numpy as np
import pandas as pd


def read_tables() -> tuple[pd.DataFrame, pd.Series]:
    """Training and test rows as one table of numbers and categories, and the training prices."""
    train = pd.read_csv("train.csv")
    table = pd.concat([train.drop(columns="price"), pd.read_csv("test.csv")], ignore_index=True)
    for name, cells in table.items():
        if name == "sale_date":
            table[name] = (pd.to_datetime(cells) - pd.Timestamp(2000, 1, 1)).dt.days
        elif not pd.api.types.is_numeric_dtype(cells):
            table[name] = pd.Categorical(cells.fillna("missing").astype(str))
    return table, np.log(train["price"])


def fit_autogluon(known: pd.DataFrame, y: pd.Series) -> Any:
    from autogluon.tabular import TabularPredictor

    predictor = TabularPredictor(label="target", problem_type="regression", verbosity=0)
    return predictor.fit(known.assign(target=y), presets="medium_quality", time_limit=600)


def fit_catboost(known: pd.DataFrame, y: pd.Series) -> Any:
    import catboost

    names = [name for name in known if known[name].dtype == "category"]
    return catboost.CatBoostRegressor(cat_features=names, verbose=0).fit(known, y)


def fit_lightgbm(known: pd.DataFrame, y: pd.Series) -> Any:
    """Finds the number of trees on a tenth of the rows, then refits with a tenth more."""
    import lightgbm

    settings = {
        "learning_rate": 0.02,
        "colsample_bytree": 0.5,
        "subsample": 0.8,
        "subsample_freq": 1,
        "verbose": -1,
    }
    watched = np.random.RandomState(1).rand(len(y)) < 0.1
    probe = lightgbm.LGBMRegressor(n_estimators=10_000, **settings).fit(
        known[~watched],
        y[~watched],
        eval_set=[(known[watched], y[watched])],
        callbacks=[lightgbm.early_stopping(200, verbose=False)],
    )
    return lightgbm.LGBMRegressor(n_estimators=int(1.1 * probe.best_iteration_), **settings).fit(
        known, y
    )


def fit_xgboost(known: pd.DataFrame, y: pd.Series) -> Any:
    import xgboost

    return xgboost.XGBRegressor(enable_categorical=True).fit(known, y)


FITS = {
    "autogluon": fit_autogluon,
    "catboost": fit_catboost,
    "lightgbm": fit_lightgbm,
    "xgboost": fit_xgboost,
}


def with_neighbours(table: pd.DataFrame, y: pd.Series) -> pd.DataFrame:
    """Adds the mean price and out-of-fold residual of the 1, 5, 15 and 40 nearest other sales."""
    import lightgbm
    from scipy.spatial import KDTree
    from sklearn import model_selection

    rows, place = len(y), table[["latitude", "longitude"]]
    trees = lightgbm.LGBMRegressor(n_estimators=300, verbose=-1)
    folds = model_selection.KFold(5, shuffle=True, random_state=0)
    residual = y - model_selection.cross_val_predict(trees, table[:rows], y, cv=folds)
    place = place.fillna(place[:rows].median())
    distances, found = KDTree(place[:rows]).query(place, 41)
    others = np.argsort(found == table.index.to_numpy()[:, None], axis=1, kind="stable")
    distances, found = (np.take_along_axis(each, others, 1) for each in (distances, found))
    added = {}
    for count in (1, 5, 15, 40):
        added[f"distance_{count}"] = distances[:, count - 1]
        added[f"price_{count}"] = y.to_numpy()[found[:, :count]].mean(1)
        added[f"residual_{count}"] = residual.to_numpy()[found[:, :count]].mean(1)
    return table.assign(**added)


def main(name: str) -> None:
    table, y = read_tables()
    if name.endswith("_neighbours"):
        table = with_neighbours(table, y)
    fit = FITS[name.split("_")[0]]
    known, unseen = table[: len(y)], table[len(y) :]
    calibrating = np.random.RandomState(1).rand(len(y)) < 0.2 * name.endswith("_conformal")
    model = fit(known[~calibrating], y[~calibrating])
    valued = pd.DataFrame({"estimate": np.exp(np.asarray(model.predict(unseen)))})
    if calibrating.any():
        misses = abs(model.predict(known[calibrating]) - y[calibrating])
        factor = np.exp(np.quantile(misses, 0.9, method="higher"))
        valued = valued.assign(lower=valued["estimate"] / factor, upper=valued["estimate"] * factor)
    valued.to_csv("valued.csv", index=False)


if __name__ == "__main__":
    main(sys.argv[1])
