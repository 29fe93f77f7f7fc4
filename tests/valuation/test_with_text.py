import zipfile

import numpy as np
import pytest
from listings import EFFECTS, FILLER, with_addresses, with_listings
from support import dataset_of, rmsle, train

import hpnet
from hpnet.cli import predict
from hpnet.valuation.phrases import house_phrases, market_phrases


@pytest.fixture(scope="module")
def sales():
    return with_listings(3000)


@pytest.fixture(scope="module")
def houses():
    return with_listings(2500, seed=1)


@pytest.fixture(scope="module")
def valuer(sales):
    return train("comparables", dataset_of(sales, split="random"), max_epochs=8)[1]


def error(valuer, houses):
    return rmsle(valuer.predict(houses).estimate, houses.price)


def test_text_helps_and_its_absence_does_no_harm(sales, houses, valuer):
    plain = dataset_of(sales.drop(columns="remarks"), split="random")
    without = error(train("comparables", plain, max_epochs=8)[1], houses)
    assert error(valuer, houses) < 0.8 * without
    assert error(valuer, houses.drop(columns="remarks")) < 1.02 * without


def test_ranges_hold_with_and_without_the_text(houses):
    # Coverage is known to two points only with a few thousand validation rows.
    dataset = dataset_of(with_listings(6000), split="random", validation_share=0.5)
    valuer = train("comparables", dataset, max_epochs=8)[1]
    for given in (houses, houses.assign(remarks="")):
        valued = valuer.predict(given)
        assert 0.88 <= valued.price.between(valued.lower, valued.upper).mean() <= 0.92
        assert not valued.warning.str.contains("remarks").any()


@pytest.mark.parametrize("columns", [[], ["remarks"]])
def test_a_training_sale_valued_as_unsold_is_as_hard_as_a_new_one(sales, houses, valuer, columns):
    again = valuer.predict(sales.drop(columns=columns), own_sales=False)
    ratio = rmsle(again.estimate, again.price) / error(valuer, houses.drop(columns=columns))
    assert 0.9 < ratio < 1.12


@pytest.mark.parametrize("header", ["remraks", "blurb"])
def test_a_renamed_text_is_refused(houses, valuer, header):
    renamed = houses.head(3).rename(columns={"remarks": header})
    with pytest.raises(hpnet.HpnetError, match=f"'remarks'.*Did you mean '{header}'"):
        valuer.predict(renamed)
    assert len(valuer.predict(renamed.assign(remarks=""))) == 3


def test_the_command_names_an_absent_text(houses, valuer, capsys):
    valuer.save("model.hpnet")
    few = houses.head(3).drop(columns="remarks").assign(note="Keys are with the next door tenant")
    few.to_csv("houses.csv", index=False)
    predict.main(["--model", "model.hpnet", "--input", "houses.csv", "--output", "valued.csv"])
    assert "valued without its words: remarks." in capsys.readouterr().out


def test_the_model_file_holds_no_words(houses, valuer):
    valuer.save("model.hpnet")
    with zipfile.ZipFile("model.hpnet") as archive:
        content = b"".join(map(archive.read, archive.namelist()))
    assert b"detached" in content
    assert sum(word.encode() in content for word in [*EFFECTS, *FILLER]) == 0
    few = houses.head(20)
    assert hpnet.load("model.hpnet").predict(few).equals(valuer.predict(few))
    assert valuer.predict(few.head(1)).estimate[0] == pytest.approx(valuer.predict(few).estimate[0])


def test_the_phrases_that_count_are_found(houses, valuer):
    typed = valuer.read(houses)[0]
    market = market_phrases(valuer, typed)
    assert {"lake view", "renovated"} <= set(market.phrase[market.effect > 0])
    assert {"needs work", "busy road"} <= set(market.phrase[market.effect < 0])
    assert "lake" not in set(market.phrase)
    one = houses.head(2).assign(remarks=["", "Lake view, but on a busy road."])
    own = house_phrases(valuer, valuer.read(one)[0])
    assert own.house.tolist() == [1, 1] and own.phrase.tolist() == ["lake view", "busy road"]
    assert np.sign(own.effect).tolist() == [1, -1]
    assert house_phrases(valuer, valuer.read(one.head(1))[0]).empty


def test_function_words_are_not_listed_as_phrases(sales):
    def reworded(text):
        return text.replace("lake view", "to the.").replace("needs work", "as is.")

    few = sales.head(1000).assign(remarks=sales.remarks.map(reworded))
    valuer = hpnet.train(few, model="linear", logs=False)
    typed = valuer.read(few.head(200))[0]
    for found in house_phrases(valuer, typed), market_phrases(valuer, typed):
        assert "as is" in set(found.phrase)
        assert not {"to", "the", "to the"} & set(found.phrase)


@pytest.mark.parametrize("model", ["mlp", "linear"])
def test_other_models_read_text(sales, houses, model):
    valuer = hpnet.train(sales.head(1200), model=model, logs=False)
    # The words explain a variance of 0.015.
    assert error(valuer, houses.drop(columns="remarks")) ** 2 - error(valuer, houses) ** 2 > 0.005


def test_weights_carry_over_to_more_listings(sales, houses, tmp_path):
    quick = {"max_epochs": 4, "enable_progress_bar": False}
    first = hpnet.train(sales.head(800), trainer=quick)
    assert "lake view" in (tmp_path / "lightning_logs/version_0/report.html").read_text()
    checkpoint = "lightning_logs/version_0/checkpoints/last.ckpt"
    second = hpnet.train(sales.head(1600), weights=checkpoint, trainer=quick, logs=False)
    assert np.array_equal(*(each.past.text.columns[0].topics for each in (first, second)))
    assert error(second, houses) < error(first, houses)


def test_addresses_stand_in_for_coordinates():
    sales, houses = (
        with_addresses(2000, seed).drop(columns=["latitude", "longitude"]) for seed in (0, 1)
    )
    valuer = train("comparables", dataset_of(sales))[1]
    plain = train("comparables", dataset_of(sales, exclude=["address"]))[1]
    assert error(valuer, houses) < 0.75 * error(plain, houses)
    cited = valuer.explain(houses.head(50)).comparables.groupby("house").identifier.first()
    streets = sales.set_index("id").address[cited].str.split().str[1].to_numpy()
    assert np.mean(streets == houses.address.head(50).str.split().str[1]) > 0.7
