"""One house's valuation on one printable page."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from hpnet.report.comparables_map import comparables_map
from hpnet.report.rendering import money_format, number, render, write_page
from hpnet.valuation.sheet import Sheet


@dataclass(frozen=True)
class Letterhead:
    """What the user adds to a page."""

    currency: str | None = None
    """In place of the model's."""
    prepared_by: str | None = None


def write_valuation(path: str | Path, sheet: Sheet, letterhead: Letterhead) -> None:
    """Write the estimate, its range, the comparison grid and a map, as a page of its own."""
    write_page(path, "valuation.html", **_content(sheet, letterhead), interactive=False)


def valuation_fragment(sheet: Sheet, letterhead: Letterhead) -> str:
    """The same for the server's page, with a button to reject each comparable."""
    return render("sheet.html", **_content(sheet, letterhead), interactive=True)


def _content(sheet: Sheet, letterhead: Letterhead) -> dict[str, Any]:
    currency, form = letterhead.currency or sheet.currency, money_format(sheet.valued["estimate"])

    def amount(value: float) -> str:
        text = number(value, form)
        text = text.rstrip("0").rstrip(".") if "." in text else text
        return f"{text} {currency}" if currency[-1:].isalpha() else currency + text

    shown = [[sale["east_km"], sale["north_km"]] for sale in sheet.grid.sales]
    places = np.array(shown + sheet.others[["east_km", "north_km"]].to_numpy().tolist())
    return {
        "sheet": sheet,
        "currency": currency,
        "prepared_by": letterhead.prepared_by,
        "form": form,
        "amount": amount,
        "map": comparables_map(places.reshape(-1, 2), len(shown)),
    }
