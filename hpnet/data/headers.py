"""What column names suggest. The cells have the last word; see `roles`."""

import difflib
import re
from collections.abc import Iterable

from hpnet.tables.cells import words

# Each pattern is searched in the header's lower-case words, joined by spaces.
_PATTERNS = {
    "sale": r"sale|sold|\bsdate|trans|trade|deed|clos|contract|mutation|vente|venta|kauf|成交|交易",
    "date": r"date|time\b|month\b|period|datum"
    r"|dato\b|fecha|\bdata\b|\bdt\b|\bday\b|日期|时间|年月|дата",
    "other event": r"buil|blt|constr|renov|remod|lease|list|birth|updat|creat|export|prev|prior|建",
    "year": r"year|\byr|jahr|ann[eé]e|año|年",
    "month": r"month|\bmo\b|\bmosold|monat|\bmois|\bmes\b|月",
    "day": r"\bday\b|\btag\b|\bjour\b",
    "parcel": r"parcel|\b(pid|pin|apn|uprn|folio|bbl|parid)\b|property (id|no|num)|account",
    "identifier": r"\b(id|no|nr|key|ref|reference|order|index|url|mls|serial|guid|uuid)\b|编号",
    "code": r"(zip|postcode|postal|\b(plz|code|cid|id|district|ward|tract|zone|type)|邮编"
    r"|neighbou?rhood|borough|sub ?class) ?(code|no|nr|num|number|\d+)?$|^(code|type|id)\b",
    "measure": r"area|size|sq|acre|value|tax|price|year|built|\b(of|to|dist|distance)\b",
    "price": r"price|\bprc\b|prix|preis|precio|pre[cç]o|prezzo|prijs|\bpris\b|价|цена",
    "amount": r"amount|consideration|value|valeur|valor|waarde",
    "not the whole price": r"\bper\b|unit|sq|m2|list|ask|adj|prev|prior|log|tax|assess|单价",
    "address": r"address|\baddr\b|adresse|direcci|地址",
    "quality": r"grade|grd|qual|cond|rating|energ|\b(epc|dpe|ber|qc|cdu)\b|zustand",
    "zone": r"\bzon|block|sector",
    "person": r"owner|buyer|seller|grantor|grantee|phone|e ?mail",
    "money": r"price|prc|prix|preis|precio|\bper\b|\bp?psf\b|\bp?psm\b|tax|duty|value|cost|价",
}
_AXES = {
    "north": ("latitude", {"lat", "northing", "breitengrad", "纬度", "緯度", "широта"}, "y"),
    "east": (
        "longitude",
        {"lon", "long", "lng", "easting", "längengrad", "经度", "經度", "долгота"},
        "x",
    ),
}
_COORDINATE_WORDS = {"coord", "coordinate", "utm", "point", "geo", "pos", "centroid"}


def suggests(header: str, meaning: str) -> bool:
    return bool(re.search(_PATTERNS[meaning], " ".join(words(header))))


def likely_price(headers: Iterable[str]) -> str | None:
    """The header that sounds most like the price of the sale, if any does."""

    def fit(header: str) -> tuple[bool, ...]:
        whole = not suggests(header, "not the whole price")
        sale = suggests(header, "sale") or "total" in words(header)
        return suggests(header, "price"), whole, sale

    priced = [h for h in headers if suggests(h, "price") or suggests(h, "amount")]
    return max(priced, key=fit, default=None)


def axis_fit(header: str, axis: str) -> int:
    """How surely the header names the 'north' or 'east' coordinate: 0 for not at all, up to 3."""
    full, short, letter = _AXES[axis]
    parts = words(header)
    spelt = difflib.get_close_matches(full, parts, cutoff=0.8)
    if short.intersection(parts) or any(part[:2] == full[:2] for part in spelt):
        return 3 if len(parts) == 1 else 2
    return int(set(parts) - _COORDINATE_WORDS in ({letter}, {letter + "coord"}))
