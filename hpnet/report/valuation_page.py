"""One house's valuation on one printable page."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from hpnet.errors import listing
from hpnet.report.comparables_map import comparables_map
from hpnet.report.plain_names import plain_name
from hpnet.report.rendering import money_format, number, render, write_page
from hpnet.valuation.sheet import Sheet
from hpnet.valuation.terms import REJECTED

_SPARE_LINES = 14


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

    # The home's own sales are the star, so they get no marker beside it.
    shown = [[np.nan if s["own"] else s["east_km"], s["north_km"]] for s in sheet.grid.sales]
    places = np.array(shown + sheet.others[["east_km", "north_km"]].to_numpy().tolist())
    return {
        "sheet": sheet,
        "currency": currency,
        "prepared_by": letterhead.prepared_by,
        "warning": _plain_warning(sheet),
        "lines": _line_names(sheet),
        "blanks": any(
            "" in [sheet.attributes[name] or sheet.assumed.get(name, ""), *cells]
            for name, cells in sheet.grid.cells.items()
        ),
        "assumes": any(
            name in sheet.assumed and not sheet.attributes[name] for name in sheet.grid.cells
        ),
        "crowded": _is_crowded(sheet),
        "form": form,
        "amount": amount,
        "map": comparables_map(places.reshape(-1, 2), len(shown)),
    }


def _line_names(sheet: Sheet) -> dict[str, str]:
    """The address has a line of its own, and as an attribute it stands for its street."""
    names = {name: plain_name(name) for name in sheet.grid.cells}
    addresses = [name for name in names if names[name] == "Address"]
    return names | dict.fromkeys(addresses, "Street")


def _plain_warning(sheet: Sheet) -> str:
    """The warnings with plain names, and the gaps as one. Rejections have a line of their own."""
    unknown, rest = [], []
    names = sorted(sheet.attributes, key=len, reverse=True)
    for reason in sheet.valued["warning"].split("; "):
        name = next((name for name in names if reason.startswith(f"{name} ")), "")
        if name and not sheet.attributes[name] and reason.startswith(f"{name} is missing"):
            unknown.append(plain_name(name))
        elif reason and reason != REJECTED.text:
            rest.append(plain_name(name) + reason.removeprefix(name))
    return "; ".join(rest + [f"not known: {listing(unknown, 8)}"] * bool(unknown))


def _is_crowded(sheet: Sheet) -> bool:
    """Whether long labels must be cut to one line, so that the page prints on one sheet."""
    wrapped = sum(
        len(plain_name(name)) > 20 or max(map(len, [*cells, sheet.attributes[name]])) > 10
        for name, cells in sheet.grid.cells.items()
    )
    notices = [len(_plain_warning(sheet)) / 120, len(sheet.rejected) / 2, len(sheet.phrases) / 4]
    return wrapped + sum(lines + 2 for lines in notices if lines) > _SPARE_LINES
