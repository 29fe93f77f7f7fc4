from dataclasses import replace

import numpy as np
import pytest

from hpnet.evaluation.ratio_study import ratio_study
from hpnet.report.verdict import findings, headline
from hpnet.valuation.scoring import Contest


def test_a_sound_model_is_called_sound(full_study):
    assert headline(full_study) == "Half of the estimates are within 6.0% of the sale price."
    standards, ranges, comparison, ranking = findings(full_study)
    assert comparison == "The typical error is 60% smaller than that of naive baseline (15.0%)."
    assert ranking == "Of 4 models, average scored best. Its lead over hpnet could be chance."
    assert "in line with their aim" in ranges
    assert "meet all four" in standards


def test_a_rival_is_judged_on_the_same_sales_and_apart_from_its_level(bare_study):
    price, own = bare_study.scored.price[:100], bare_study.estimate[:100]
    lower_but_even = 0.7 * price * (own / price) ** 0.5
    scores = bare_study.scores | {"average, same rows": bare_study.scores["average"]}
    study = replace(
        bare_study, scores=scores, contest=Contest.of("assessed", own, lower_but_even, price)
    )
    said = " ".join(findings(study))
    assert "On the 100 sales that assessed also values" in said
    assert "is larger than its" in said
    assert "better COD" in said
    assert "same rows" not in said


def test_no_tilt_is_claimed_that_the_tiers_do_not_show(bare_study):
    ratios = bare_study.ratios.assign(prd_verdict="high")
    ratios.loc[ratios["by"] == "price tier", "trimmed_median_ratio"] = np.linspace(0.97, 1.03, 5)
    said = findings(replace(bare_study, ratios=ratios))[0]
    assert "miss on PRD" in said and "over-valued" not in said


@pytest.mark.parametrize(("reach", "words"), [(1.02, "too narrow"), (2, "wider than they need")])
def test_ranges_that_miss_their_aim_are_named(bare_study, reach, words):
    estimate = bare_study.estimate
    valued = bare_study.valued.assign(lower=estimate / reach, upper=estimate * reach)
    assert words in findings(replace(bare_study, valued=valued))[1]


def test_regressive_values_are_named_once(bare_study):
    price = bare_study.scored.price
    ratios = ratio_study(price**0.6 * price.mean() ** 0.4, price)
    assert findings(replace(bare_study, ratios=ratios))[0].count("cheap homes are over") == 1
