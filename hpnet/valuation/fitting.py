"""From a trained predictor to a valuer: the one that is scored, and the one that is saved."""

from dataclasses import replace

import numpy as np

from hpnet.features.dataset import Dataset
from hpnet.features.increasing_columns import increasing_columns
from hpnet.valuation.calibration import Calibration
from hpnet.valuation.increasing import Increasing
from hpnet.valuation.memory import Memory
from hpnet.valuation.novelty import Familiarity
from hpnet.valuation.predictor import Predictor
from hpnet.valuation.provenance import Provenance
from hpnet.valuation.valuer import Valuer

_SAMPLE_ROWS = 2000


def calibrated_valuer(name: str, dataset: Dataset, predictor: Predictor) -> Valuer:
    """A valuer that knows the training rows, and takes its ranges from the validation rows."""
    past, held, encoding = dataset.train, dataset.calibrating, dataset.encoding
    columns = increasing_columns(dataset.schema, past.sales, dataset.hedonic, dataset.options)
    increasing = Increasing.fit(predictor, past, encoding, columns)
    familiarity = Familiarity.fit(dataset.schema, past.sales, encoding, dataset.hedonic)
    prediction = increasing.predict(predictor, past.query(held))
    level = past.level_at_sale(held) + dataset.construction(held, past)[0]
    calibration = Calibration.fit(
        prediction,
        familiarity.assess(held, dataset.schema, past),
        level,
        held.price,
        dataset.options.tier_correction,
    )
    return Valuer(
        name,
        dataset.schema,
        past,
        predictor,
        dataset.similarity,
        familiarity,
        increasing,
        dataset.construction,
        calibration,
        Provenance.of(dataset, prediction.value),
        Memory.from_unseen(prediction.value + level - np.log(held.price)),
    )


def final_valuer(scored: Valuer, dataset: Dataset, predictor: Predictor) -> Valuer:
    """The valuer to save: it draws on every sale, and keeps the scored valuer's calibration."""
    final = replace(scored, past=dataset.everything, predictor=predictor)
    columns = increasing_columns(
        dataset.schema, dataset.train.sales, dataset.hedonic, dataset.options
    )
    final.increasing = Increasing.fit(predictor, dataset.everything, dataset.encoding, columns)
    sample = dataset.train.sample(_SAMPLE_ROWS)
    before, after = (each.model_values(dataset.train.query(sample)) for each in (scored, final))
    final.calibration = scored.calibration.carried_over(before, after)
    final.memory = scored.memory.given(after.value - dataset.train.values(sample))
    final.provenance = Provenance.of(dataset, after.value)
    return final
