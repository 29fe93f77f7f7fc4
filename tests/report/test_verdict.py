from dataclasses import replace

import pytest

from hpnet.evaluation.ratio_study import ratio_study
from hpnet.report.verdict import findings, headline


def test_a_sound_model_is_called_sound(full_study):
    assert headline(full_study) == "Half of the estimates are within 6.0% of the sale price."
    comparison, ranking, ranges, standards = findings(full_study)
    assert comparison == "The typical error is 60% smaller than that of naive baseline (15.0%)."
    assert ranking == "Of 4 models, average scored best. Its lead over hpnet could be chance."
    assert "in line with their aim" in ranges
    assert "meet all four" in standards


def test_losing_to_a_rival_is_said_plainly(bare_study):
    study = replace(bare_study, scores=dict(reversed(bare_study.scores.items())))
    assert "is larger than that of average" in findings(study)[0]


@pytest.mark.parametrize(("reach", "words"), [(1.02, "too narrow"), (2, "wider than they need")])
def test_ranges_that_miss_their_aim_are_named(bare_study, reach, words):
    estimate = bare_study.estimate
    valued = bare_study.valued.assign(lower=estimate / reach, upper=estimate * reach)
    assert words in findings(replace(bare_study, valued=valued))[-2]


def test_regressive_values_are_named_once(bare_study):
    price = bare_study.scored.price
    ratios = ratio_study(price**0.6 * price.mean() ** 0.4, price)
    assert findings(replace(bare_study, ratios=ratios))[-1].count("cheap homes are over") == 1
