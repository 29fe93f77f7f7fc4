import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from listings import random_words

from hpnet.tables.passages import joined_tokens, list_items, read_passages, token_words
from hpnet.tables.sketches import copies


def kept(*texts):
    passages = read_passages(pd.Series(texts, dtype=object))
    pairs = zip(token_words(passages), joined_tokens(passages)[0], strict=True)
    return [word for word, token in pairs if token]


@pytest.mark.parametrize(
    "statement",
    [
        "Sold for $450,000",
        "SOLD FOR 450000",
        "reduced to 450k",
        "reduced to 1.2M",
        "reduced to 1.2 million",
        "reduced to 4 5 0 0 0 0",
        "sold for four hundred and fifty thousand dollars",
        "sold for four fifty",
        "prezzo richiesto € 450.000,00",
        "venduto a quattrocentocinquantamila euro",
        "verkauft für vierhundertfünfundzwanzigtausend",
        "vendu pour quatre cent mille",
        "vendido por cuatrocientos mil",
        "vendido por cuarenta y cinco mil",
        "продано за четыреста тысяч",
        "sold for 45 lakh",
        "售价四百五十万元",
        "価格４５００万円",
        "매매 4억5천만원",
        "بيع مقابل ٤٥٠٠٠٠",
        "vendu 4&nbsp;500&nbsp;000 &euro;",
        "sold for &amp;pound;&#52;",
        "sold for <b>4</b> million",
        "såld för 4 mkr",
        "slutpris 4 MSEK",
        "verkocht voor 4 ton",
        "harga 4 jt",
        "sold for 4+ million",
        "sold for four and a half million",
        "priced in the mid fours",
        "priced in the mid 4's",
        "priced in the high sixties",
        "#soldforfourhundredfiftythousand",
        "#soldforfourfive",
        "sold for four hundredk",
        "sold for CDL thousand",
        "jo.smith@example.org",
        "https://example.org/listing",
        "555-010-4477",
    ],
)
def test_prices_and_contact_details_leave_no_trace(statement):
    assert kept(f"Sunny porch. {statement}. New roof") == ["sunny", "porch", "new", "roof"]


def test_every_number_goes_and_other_words_stay():
    assert kept("Two baths, 3 beds, 4 zorkmids") == ["baths", "beds", "zorkmids"]
    assert kept("Newly renovated $450,000") == ["newly", "renovated"]
    assert kept("Sold as is. Low dues, half bath") == [
        "sold",
        "as",
        "is",
        "low",
        "dues",
        "half",
        "bath",
    ]


def test_words_are_found_in_any_script():
    assert kept("南向き", "नया घर", "ÉTAGE") == ["南", "向", "き", "नया", "घर", "étage"]


@settings(max_examples=60, derandomize=True, deadline=None)
@given(st.lists(st.text(max_size=40) | st.none(), max_size=5))
def test_a_cell_is_read_alike_whatever_surrounds_it(texts):
    together = read_passages(pd.Series(texts, dtype=object))
    alone = [read_passages(pd.Series([text], dtype=object))[0] for text in texts]
    assert [each.tokens for each in together] == [each.tokens for each in alone]
    assert len(token_words(together)) == len(joined_tokens(together)[0])


def test_lists_are_split_into_items():
    assert list_items("Roof:Slate;Floor:Wood, Tile;") == [
        "Roof: Slate",
        "Floor: Wood",
        "Floor: Tile",
    ]
    assert list_items("['Lift' 'Shared garden'\n 'Cellar']") == ["Lift", "Shared garden", "Cellar"]


def test_copies_survive_an_edit_and_standard_wordings_are_not_copies():
    texts = random_words(200, count=80)
    texts[7] = texts[3].upper() + " now 250,000"
    texts[100:] = [texts[99]] * 100
    passages = read_passages(pd.Series(texts))[:, None]
    assert np.array_equal(copies(passages), [[7, 3]])
