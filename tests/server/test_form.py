from dataclasses import replace

import numpy as np

from hpnet.server.form import overlapping_sizes


def test_a_size_overlaps_its_parts_but_not_its_lot(addressed):
    valuer, sales = addressed.valuer, addressed.valuer.past.sales
    assert overlapping_sizes(valuer) == {}
    area, lot = map(valuer.schema.names("number").index, ["area", "lot"])
    numbers = sales.numbers.copy()
    numbers[:, lot] = numbers[:, area] * np.random.default_rng(0).uniform(0.5, 1, len(sales))
    parted = replace(valuer, past=replace(valuer.past, sales=replace(sales, numbers=numbers)))
    columns = [
        replace(c, name="upper_area") if c.name == "lot" else c for c in valuer.schema.columns
    ]
    parted.schema = replace(valuer.schema, columns=columns)
    assert overlapping_sizes(parted) == {"area": ["upper_area"], "upper_area": ["area"]}
