"""What a column's name suggests about its meaning. `roles` checks this against the cells."""

import difflib
import re
from collections.abc import Iterable
from functools import lru_cache

from hpnet.tables.cells import words

# Each pattern is searched in the header's lower-case words, joined by spaces.
_PATTERNS = {
    "sale": r"sale|sold|\bsdate|trans|trade|deed|clos|contract|mutation|vente|venta|kauf"
    r"|成交|交易|取引|계약|거래|såld",
    "date": r"date|time\b|month\b|period|datum"
    r"|dato\b|fecha|\bdata\b|\bdt\b|\bday\b|日期|时间|年月|дата",
    "other event": r"buil|blt|constr|renov|remod|lease|list|birth|updat|creat|export|prev|prior|建"
    r"|cancel|expir|open house|scrap|crawl|해제|건축|등기|築",
    "building": r"buil|blt|constr|renov|remod|\bbau|建|건축|築",
    "built": r"buil[dt]|blt|constr|baujahr|bouwjaar|bygg|costruz|budow"
    r"|건축|建成|建築|建筑|постройк",
    "bathrooms": r"bath|\bbad|bagni|baños|卫",
    "rooms": r"room|\bbeds?\b|\bbdrms?\b|zimmer",
    "land": r"\b(p?lot|land|grundstück|terrain|tomt)\b",
    "place": r"zip|post ?code|postal|district|tract|ward|neighbou?rhood|nbhd|borough|town|city",
    "viewing": r"open house|viewing|showing",
    "year": r"year|\byr|jahr|ann[eé]e|año|年|^(계약|거래)?(년|연도|년도)$",
    "month": r"month|\bmo\b|\bmosold|monat|\bmois|\bmes\b|月|월$",
    "quarter": r"quarter|\bqtr\b|quartal|trimest|kvartal|四半期|季度|분기",
    "day": r"\bday\b|\btag\b|\bjour\b|\bd[ií]a\b|[日일]$",
    "parcel": r"parcel|\b(pid|pin|apn|uprn|folio|bbl|parid)\b|property (id|no|num)|account",
    "identifier": r"\b(id|no|nr|key|ref|reference|order|index|url|mls|serial|guid|uuid)\b|编号",
    "joined identifier": r"(?<!pa)(?<!gr)(?<!val)(?<!m)id$"
    r"|^(mls|listing|ref|record|serial|deed|doc|document) ?(no|nr|nbr|num|number)$",
    "row index": r"^(object ?id|o?fid|row ?(id|no|num|number)?|idx|level \d)( \d)?$",
    "house number": r"\b(house|street|st|str|door|unit|apt|apartment|flat|lot|plot|address|addr)"
    r" ?(no|nr|num|number|nbr)\b|^([ps]aon|unit|st unit|apt|haus ?n(umme)?r|huisnummer|no voie"
    r"|civico|дом|번지|본번|부번|지번|番地)$|num[eé]ro$",
    "postcode": r"(\bzip|post ?code|postal|\b(plz|cep|cap|pincode)"
    r"|邮编|郵便番号|우편번호) ?(code|\d)?$",
    "size": r"area|size|sq|m2|acre|surface|superf|fl[äa]e?che|\b(gla|tla|sfla)\b"
    r"|面积|面積|면적|площад",
    "floor area": r"liv|finish|heated|floor|\b(gla|tla|sfla|bldg|building)\b|wohn|habit|bati",
    "feet": r"\b(ft|feet|ftus)\b|state ?plane",
    "metres": r"\b(m|met(er|re)s?|utm|bng|osgb)\b",
    "imperial area": r"sq(uare)? ?(ft|feet|foot)|\bsf\b|acre",
    "code": r"(zip|postcode|postal|\b(plz|code|cid|id|district|ward|tract|zone|type)|邮编"
    r"|コード|코드|代码|代碼|郵便番号|우편번호|\bкод"
    r"|neighbou?rhood|borough|sub ?class) ?(code|no|nr|num|number|\d+)?$|^(code|type|id)\b",
    "measure": r"area|size|sq|acre|value|tax|price|year|built|\b(of|to|dist|distance)\b",
    "price": r"price|\bprc\b|prix|preis|precio|pre[cç]o|prezzo|prijs|\bpris\b|价|цена",
    "amount": r"amount|consideration|value|valeur|valor|waarde",
    "not the whole price": r"\bper\b|unit|sq|m2|list|ask|adj|prev|prior|log|tax|assess|单价",
    "address": r"address|\baddr\b|adresse|direcci|地址",
    "town": r"\b(city|town|citt[aà]|comune|commune|ville|ciudad|cidade|municip\w+|stadt|ort"
    r"|gemeinde|kommune?|plaats|miasto|город)\b|城市|市区町村|시군구",
    "district": r"\b(district|suburb|locality|neighbou?rhood|quartiere?|barrio|bairro|stadtteil"
    r"|wijk|район)\b",
    "quality": r"grade|grd|qual|cond|rating|energ|\b(epc|dpe|ber|qc|cdu)\b|zustand",
    "outlook": r"\bview\b|(water|sea|lake|river|ocean|beach) ?(front|view)|aussicht|utsi[kg]t",
    "use": r"^use( ?(code|cd|desc\w*|type))?$|\bland ?use|\bprop(erty)? ?(type|class|use)\b",
    "zone": r"\bzon|block|sector",
    "person": r"owner|buyer|seller|grantor|grantee|phone|e ?mail|purchaser|vendor|taxpayer"
    r"|agent|broker|realtor|notary|tenant|landlord|contact|mailing|passport|national id"
    r"|\b(ssn|tel|mobile|fax|cpf|dni|nif)\b|social security|(first|last|full|sur) ?name"
    r"|personnummer|tel[eé]f"
    r"|k(ä|ae)ufer|eigent|makler|m[äe]klare|acheteur|acqu[ée]reur|vendeur|propri[ée]ta|comprador"
    r"|\b(ver)?koper\b|eigenaar|k[öø]pare|kj?øper|køber|säljare|acquirente|venditore|kupuj|nabywca"
    r"|vendedor|покупател|продав|собственник|телефон|姓名|电话|電話|買主|売主|매수|매도",
    "kind of person": r"type|kind|class|categ|status|occup|ship|code|flag|\b(is|has)\b",
    "name": r"name|\bnom|姓名",
    "bare name": r"^(name|nome?|nombre|naam|navn|namn|nazwisko|имя|фио)( complet[oa]?)?$",
    "named after people": r"str(eet|a(ss|ß)e|aat)|\b(st|road|rue|voie|via|calle|rua)\b|school",
    "unit price": r"\bper\b|\bp?ps[fm]\b|unit ?price|price ?(sq|m2)|単価|单价|單價|단가",
    "money": r"price|prc|prix|preis|precio|\bper\b|\bp?psf\b|\bp?psm\b|tax|duty|value|cost|价"
    r"|価|價|단가|цена|prezzo|pre[cç]o|prijs|pris|cena",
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


@lru_cache(maxsize=16_384)
def suggests(header: str, meaning: str) -> bool:
    """Whether the header has a word for this meaning, which is a key of `_PATTERNS`."""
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
