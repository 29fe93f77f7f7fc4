"""Words that spell out numbers and sums of money, so that a text cannot state its price."""

import re

# Compounds such as `duecentomila` and `zweihundert` are runs of these parts.
_SMALL = (
    "zero one two three four five six seven eight nine"
    " deux trois quatre cinq sept huit neuf uno due tre quattro cinque sei sette otto nove"
    " dos tres cuatro cinco seis siete ocho nueve dois duas três quatro sete oito"
    " eins zwei drei vier fünf sechs sieben acht neun twee drie vijf zes zeven negen"
    " två fyra fem sex sju åtta nio fire seks syv otte åtte yksi kaksi kolme neljä viisi kuusi"
    " seitsemän kahdeksan yhdeksän jeden dwa trzy cztery pięć sześć siedem osiem dziewięć"
    " iki üç dört beş altı yedi sekiz dokuz satu dua tiga empat lima enam tujuh delapan sembilan"
    " một hai ba bốn năm sáu bảy tám chín один одна два две три четыре пять шесть семь восемь"
    " девять एक दो तीन चार पांच पाँच छह सात आठ नौ"
    " واحد اثنان ثلاثة أربعة خمسة ستة سبعة ثمانية تسعة"
)
_LARGE = (
    r"ten eleven twelve (?:thir|four|fif|six|seven|eigh|nine)teen"
    r" (?:twen|thir|for|fif|six|seven|eigh|nine)ty"
    r" dix onze douze treize quatorze quinze seize vingts? (?:tre|quara|cinqua|soixa)nte"
    r" dieci (?:un|do|tre|quattor|quin|se)dici dici(?:assette|otto|annove) venti vent(?=uno|otto)"
    r" (?:tre|quara|cinqua|sessa|setta|otta|nova)nt(?:a|(?=uno|otto)) tré"
    r" diez doce trece catorce quince dieci\w+ veint\w+"
    r" (?:trei|cuare|cincue|sese|sete|oche|nove|tri|quare|cinque|sesse|oite)nta dez vinte"
    r" zehn elf zwölf (?:sech|sieb)zehn (?:zwan|vier|fünf|sech|sieb|acht|neun)zig dreissig"
    r" tien twaalf (?:der|veer)tien (?:twin|der|veer|vijf|zes|zeven|tach|negen)tig"
    r" tjugo (?:tret|fyr|fem|sex|sjut|åt|nit)tio kymmentä toista \w+(?:naście|dzieści|dziesiąt)"
    r" dwadzieścia dziesięć yirmi otuz kırk elli altmış yetmiş seksen doksan \w*puluh \w*belas"
    r" mười mươi десять \w+дцат[ьи] сорок \w+десят девяносто"
)
_SCALES = (
    r"hundreds? thousands? [mb]illions? lakhs? lacs? crores? cents? mille milliards?"
    r" cento mila milion[ei] miliard[oi] cien \w*cient[oa]s? quinient[oa]s mil mill[oó]n(?:es)?"
    r" cem (?:duz|trez|quinh|\w+c)ent[oa]s milhão milhões hundert tausend millionen"
    r" honderd duizend miljoen hundra hundrede? tusen tusind miljon(?:er)? millioner"
    r" sataa? tuhat(?:ta)? miljoonaa? sto dwieście trzysta czterysta (?:pięć|sześć|\w+em|\w+ęć)set"
    r" tysi[ąę]c[ey]? milion(?:y|ów)? yüz bin milyon (?:se)?ratus (?:se)?ribu juta miliar"
    r" trăm nghìn ngàn triệu tỷ сто двести триста четыреста \w+ьсот тысяч\w* миллион\w* тыс млн"
    r" mln सौ हज़ार हजार लाख करोड़ \w*مائة \w*مئة ألف آلاف مليون ملايين"
)
_CURRENCIES = (
    r"[$€£¥₹₩₽₺₪฿₫] dollars? usd euros? eur pounds gbp chf rs inr rupees? kr sek nok dkk zł pln"
    r" руб рублей reais pesos yuan rmb yen aed"
)
_ENGLISH = "one two three four five six seven eight nine ten eleven twelve teen"
_JOINERS = "und en ën og ein een un ett et to"
_STEMS = (
    r"hundred thousand [mb]illion (?:twen|thir|for|fif|six|seven|eigh|nine)t(?:y|ies) hundert"
    r" tausend honderd duizend miljo[en] milion тысяч миллион"
)
"""No other word contains these, so any word that does is a number."""
_PRICE_WORDS = (
    "sold sale price priced prices asking reduced listed offered offers guide valued appraised"
    " assessed closed low lower mid high upper only just now over under around about"
    " prezzo richiesto venduto prix vendu precio vendido preço preis kaufpreis verkauft prijs"
    " vraagprijs verkocht pris slutpris såld solgt cena harga giá цена продано بيع مقابل سعر"
    " 售 价 價 価 格 매 for to at of in the a and y e et und og och i и و"
    " à für pour por voor för за"
)
LEAD_INS = frozenset(_PRICE_WORDS.split())
"""Words about a price, and the particles that tie them to a number or join its parts."""
THAI_NUMBERS = "หนึ่ง|สอง|สาม|สี่|ห้า(?!ง)|หก|เจ็ด|แปด|เก้า|ยี่|เอ็ด|สิบ|ร้อย|พัน|หมื่น|แสน|ล้าน|บาท"


def _any_of(*lists: str) -> str:
    return "(?:" + "|".join(" ".join(lists).split()) + ")"


NUMBER_PART = re.compile(
    _any_of(
        THAI_NUMBERS,
        r"k m mm mn mio mill b bn l cr w s half point odd [mt]kr [mk](?:sek|nok|dkk|eur) ton jt",
        "(?=..)m{0,3}(?:c[md]|d?c{0,3})(?:x[cl]|l?x{0,3})(?:i[xv]|v?i{0,3})",
        "[〇零一二两兩三四五六七八九十百千万萬亿億元円]",
        "[壹贰貳叁參肆伍陆陸柒捌玖拾佰仟] [일이삼사오육칠팔구십백천만억원]",
    )
)
"""Words that are part of a number only next to another, unlike `half` in `half bath`."""
NUMBER = re.compile(
    _any_of(
        _CURRENCIES,
        r".*\d.*",
        f".*{_any_of(_STEMS)}.*",
        rf"(?:{_any_of(_JOINERS)}*{_any_of(_SCALES)}|{_any_of(_SMALL, _LARGE)})"
        rf"{_any_of(_SMALL, _LARGE, _SCALES, _JOINERS)}*",
        rf"{_any_of(_ENGLISH)}+(?:e?s|k|m|mil|ish|grand)",
    )
)
"""A word with a digit, a currency, or a number word with its plurals and compounds."""
