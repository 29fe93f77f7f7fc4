"""What column names suggest. The cells have the last word; see `roles`."""

import difflib
import re

from hpnet.data.cells import words

# Each pattern is searched in the header's lower-case words, joined by spaces.
_PATTERNS = {
    "sale": r"sale|sold|\bsdate|trans|trade|deed|clos|contract|mutation|vente|venta|kauf|成交|交易",
    "date": r"date|time|month|period|datum|dato\b|fecha|\bdata\b|\bdt\b|\bday\b|日期|时间|年月|дата",
    "other event": r"buil|blt|constr|renov|remod|lease|list|birth|updat|creat|export|prev|prior|建",
    "year": r"year|\byr|jahr|ann[eé]e|año|年",
    "month": r"month|\bmo\b|\bmosold|monat|\bmois|\bmes\b|月",
    "day": r"\bday\b|\btag\b|\bjour\b",
    "parcel": r"parcel|\b(pid|pin|apn|uprn|folio|bbl|parid)\b|property (id|no|num)|account",
    "identifier": r"\b(id|no|nr|key|ref|reference|order|index|url|mls|serial|guid|uuid)\b|编号",
    "code": r"zip|post ?code|postal|\bplz\b|\b(code|cid|id|district|ward|tract|zone|type)\b|邮编"
    r"|neighbou?rhood|borough|sub ?class",
    "address": r"address|\baddr\b|adresse|direcci|地址",
    "person": r"owner|buyer|seller|grantor|grantee|phone|e ?mail",
    "money": r"price|prc|prix|preis|precio|\bper\b|\bp?psf\b|\bp?psm\b|tax|duty|value|cost|价",
}
_AXES = {
    "north": ("latitude", {"lat", "northing", "breitengrad", "纬度", "緯度", "широта"}, "y"),
    "east": ("longitude", {"lon", "long", "lng", "easting", "längengrad", "经度", "經度", "долгота"}, "x"),
}
_COORDINATE_WORDS = {"coord", "coordinate", "utm", "point", "geo", "pos", "centroid"}


def suggests(header: str, meaning: str) -> bool:
    return bool(re.search(_PATTERNS[meaning], " ".join(words(header))))


def axis_fit(header: str, axis: str) -> int:
    """How surely the header names the 'north' or 'east' coordinate: 0 for not at all, up to 3."""
    full, short, letter = _AXES[axis]
    parts = words(header)
    spelt = difflib.get_close_matches(full, parts, cutoff=0.8)
    if short.intersection(parts) or any(part[:2] == full[:2] for part in spelt):
        return 3 if len(parts) == 1 else 2
    return int(set(parts) - _COORDINATE_WORDS in ({letter}, {letter + "coord"}))
