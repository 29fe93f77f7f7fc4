"""From a trained predictor to a valuer: the one that is scored, and the one that is saved."""

import itertools
from dataclasses import replace

import numpy as np

from hpnet.data.houses import Houses
from hpnet.evaluation.outlook import Outlook
from hpnet.features.dataset import Dataset
from hpnet.features.training_sales import TrainingSales
from hpnet.valuation.calibration import Calibration
from hpnet.valuation.increasing import Increasing
from hpnet.valuation.memory import Memory, paired_leverage
from hpnet.valuation.novelty import Familiarity
from hpnet.valuation.predictor import Prediction, Predictor
from hpnet.valuation.provenance import Provenance
from hpnet.valuation.valuer import Valuer
from hpnet.valuation.without_text import WithoutText

_SAMPLE_ROWS = 2000
_HORIZON_DAYS = 183


def calibrated_valuer(name: str, dataset: Dataset, predictor: Predictor) -> Valuer:
    """A valuer that knows the training rows, and takes its ranges from the validation rows."""
    past, held, encoding = dataset.train, dataset.calibrating, dataset.encoding
    increasing = _increasing(predictor, past, dataset)
    familiarity = Familiarity.fit(dataset.schema, past.sales, encoding, dataset.hedonic)
    held = past.with_words(held)
    prediction = increasing.predict(predictor, past.query(held))
    level = past.level_at_sale(held) + dataset.construction(held, past)[0]
    calibration = Calibration.fit(
        prediction,
        familiarity.assess(held, dataset.schema, past),
        level,
        held.price,
        dataset.options.tier_correction,
    )

    def scores(sales: Houses) -> np.ndarray:
        found = increasing.predict(predictor, past.query(sales))
        novelty = familiarity.assess(sales, dataset.schema, past)
        return calibration.scores(found, novelty, np.log(held.price) - level)

    valuer = Valuer(
        name,
        dataset.schema,
        past,
        predictor,
        dataset.similarity,
        familiarity,
        increasing,
        dataset.construction,
        outlook_of(past, dataset.options.market_index),
        calibration,
        Provenance.of(dataset, prediction.value),
        Memory.from_unseen(prediction.value + level - np.log(held.price)),
        without_text=WithoutText.fit(past, held, scores),
        wording=dataset.wording,
    )
    return replace(
        valuer, calibration=_backtested(valuer, held, prediction, np.log(held.price) - level)
    )


def _increasing(predictor: Predictor, past: TrainingSales, dataset: Dataset) -> Increasing:
    columns, slopes = dataset.increasing_columns, dataset.hedonic.slopes
    return Increasing.fit(predictor, past, dataset.encoding, columns, slopes)


def outlook_of(past: TrainingSales, follows_index: bool = True) -> Outlook:
    """The forecast from these sales. Without a market index, only its uncertainty is kept."""
    outlook = Outlook.fit(past.index, past.sales.day, past.adjusted)
    if follows_index or not len(past.index.days):
        return outlook
    return Outlook(variance=outlook.variance + (outlook.change - outlook.change[0]) ** 2)


def _backtested(
    valuer: Valuer, held: Houses, prediction: Prediction, truth: np.ndarray
) -> Calibration:
    """Value the newer validation sales again from earlier sales alone, to see the errors grow."""
    past, calibration = valuer.past, valuer.calibration
    if not held.dated.any():
        return calibration
    # Each sale is valued as of up to six months before it, and never from under half of the sales.
    middle = np.nanmedian(past.sales.day)
    origins = np.unique(np.maximum(past.index.last_day - _HORIZON_DAYS * np.arange(1, 4), middle))
    usual, stale = [np.zeros(0)], [np.zeros(0)]
    for origin, end in itertools.pairwise([*origins, np.inf]):
        if (rows := (held.day > origin) & (held.day <= end)).any():
            novelty = valuer.familiarity.assess(held[rows], valuer.schema, past)
            earlier = valuer.model_values(replace(past.query(held[rows]), known_on=origin))
            usual.append(calibration.scores(prediction[rows], novelty, truth[rows]))
            stale.append(calibration.scores(earlier, novelty, truth[rows]))
    return calibration.with_staleness(np.concatenate(usual), np.concatenate(stale))


def final_valuer(scored: Valuer, dataset: Dataset, predictor: Predictor) -> Valuer:
    """The valuer to save: it draws on every sale, and keeps the scored valuer's calibration."""
    final = replace(scored, past=dataset.everything, predictor=predictor)
    final.outlook = outlook_of(final.past, dataset.options.market_index)
    final.increasing = _increasing(predictor, final.past, dataset)
    sample = dataset.train.sample(_SAMPLE_ROWS)
    before, after = (each.model_values(dataset.train.query(sample)) for each in (scored, final))
    final.calibration = scored.calibration.carried_over(before, after)
    final.memory = _memory(scored, final, dataset, sample, after.value)
    if dataset.options.tier_correction:
        final.calibration = _recentred(final, dataset.options.market_index)
    final.provenance = Provenance.of(dataset, after.value)
    return final


def _memory(
    scored: Valuer, final: Valuer, dataset: Dataset, learnt: Houses, values: np.ndarray
) -> Memory:
    """How far `final` leans toward each sale's price, given its `values` of the `learnt` sales."""
    past, held = dataset.train, dataset.calibrating
    held = past.with_words(held[:: len(held) // (_SAMPLE_ROWS // 2) + 1])

    def errors(valuer: Valuer, sales: Houses) -> np.ndarray:
        return valuer.model_values(past.query(sales)).value - past.values(sales)

    def shown(sales: Houses) -> float:
        return paired_leverage(errors(scored, sales), errors(final, sales))

    memory = scored.memory.given(values - past.values(learnt), shown(held))
    if not past.text:
        return memory
    learnt, held = (replace(sales, words=sales.words * np.nan) for sales in (learnt, held))
    return memory.without_text(errors(final, learnt), shown(held), scored.without_text.widening)


def _recentred(valuer: Valuer, follows_index: bool) -> Calibration:
    past, learnt = valuer.past, valuer.past.sample(_SAMPLE_ROWS // 2)

    def values(houses: Houses) -> np.ndarray:
        query = replace(past.query(houses), own_sales=False)
        return valuer.calibration.corrected(valuer.model_values(query).value)

    then = now = values(learnt)
    if follows_index and learnt.dated.any():
        now = values(replace(learnt, day=np.full(len(learnt), np.nan)))
    return valuer.calibration.recentred(past.values(learnt) - then, now - then)
