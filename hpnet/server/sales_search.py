"""Finding a street or a past sale by typing, and what each puts into the form."""

import re
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from hpnet.data.headers import suggests
from hpnet.data.schema import street_of
from hpnet.tables.cells import STRING, map_distinct
from hpnet.tables.dates import to_dates
from hpnet.valuation.sheet import attribute_texts
from hpnet.valuation.terms import sale_names
from hpnet.valuation.valuer import Valuer

_MOST_STREETS = 3
_MOST_SALES = 7
_MOST_WORDS = 8


@dataclass
class SalesSearch:
    valuer: Valuer

    def find(self, typed: str) -> list[dict[str, Any]]:
        """The streets, then the sales, that hold every typed word.

        Each has a `title`, a `detail`, an `address`, the `cells` of the form and a `place` in
        kilometres, or None.
        """
        table, words = self._table, typed.lower().replace(",", " ").split()[:_MOST_WORDS]
        if not words:
            return []
        for word in words:
            table = table[table["text"].str.contains(word, regex=False)]
        streets = [
            street
            for street in table["street"].value_counts().index[:50]
            if street and all(word in street for word in words)
        ]
        # A house number must not be crowded out by longer numbers that contain it.
        table = table.assign(later=~table["text"].str.startswith(words[0] + " "))
        sales = table.sort_values(["later", "day"], ascending=[True, False])
        sales = sales.drop_duplicates("name").index[:_MOST_SALES]
        return [*map(self._street, streets[:_MOST_STREETS]), *map(self._sale, sales)]

    @cached_property
    def _table(self) -> pd.DataFrame:
        sales = self.valuer.past.sales
        names, addresses = sale_names(sales, self.valuer.schema), self._addresses
        table = pd.DataFrame({"name": names, "street": map_distinct(addresses, street_of)})
        text = pd.Series(addresses + " " + names, dtype=STRING).str.lower().str.strip()
        return table.assign(text=text, day=sales.day)

    @cached_property
    def _addresses(self) -> np.ndarray:
        return self.valuer.wording.addresses_of(self.valuer.past.sales)

    def _sale(self, at: int) -> dict[str, Any]:
        sale, address = self.valuer.past.sales[[at]], self._addresses[at]
        cells = {name: texts[0] for name, texts in attribute_texts(self.valuer, sale).items()}
        cells |= dict.fromkeys(self.valuer.schema.names("identifier"), sale.identifier[0])
        cells = self._address_cells(address) | cells
        date = to_dates(sale.day)[0]
        return {
            "kind": "sale",
            "title": address or self._table["name"][at],
            "detail": f"sold for {sale.price[0]:,.10g}" + f" on {date}" * bool(date),
            "address": address,
            "cells": cells,
            "place": sale.place[0].tolist() if sale.located[0] else None,
        }

    def _street(self, street: str) -> dict[str, Any]:
        """The street's middle, and the labels that say where it is."""
        valuer = self.valuer
        sales = valuer.past.sales[(self._table["street"] == street).to_numpy()]
        count, place = len(sales), None
        if sales.located.any():
            sales = sales[sales.located]
            sales = sales[[np.hypot(*(sales.place - np.median(sales.place, axis=0)).T).argmin()]]
            place = sales.place[0].tolist()
        texts, categories = attribute_texts(valuer, sales[:1]), valuer.schema.names("category")
        placing = [name for name in categories if name in valuer.wording.address_columns]
        placing += [categories[at] for at in [valuer.similarity.stand_in] if at >= 0]
        return {
            "kind": "street",
            "title": street.title(),
            "detail": f"a street with {count:,} sale{'s' * (count > 1)}",
            "address": street.title(),
            "cells": self._address_cells(street.title())
            | {name: texts[name][0] for name in placing},
            "place": place,
        }

    def _address_cells(self, address: str) -> dict[str, str]:
        """The address under the sales' own columns: whole, or as a house number and the rest."""
        columns = self.valuer.wording.address_columns
        if len(columns) > 1 and (numbered := re.fullmatch(r"(\d\S*) (.*)", address)):
            return dict(zip(columns, numbered.groups(), strict=False))
        return dict.fromkeys(
            [name for name in columns if not suggests(name, "house number")][-1:], address
        )
