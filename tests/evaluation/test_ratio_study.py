import numpy as np
import pytest

from hpnet.errors import HpnetError
from hpnet.evaluation.ratio_study import equity_statistics, prb, ratio_statistics, ratio_study
from hpnet.report.ratio_text import format_ratio_study


def fair_values(rows, seed=0):
    """Estimates and prices that stray equally from the true values."""
    random = np.random.default_rng(seed)
    return random.lognormal(12.5, 0.3, rows) * random.lognormal(0, 0.08, (2, rows))


def test_statistics_agree_with_assesspy():
    random = np.random.RandomState(7)
    price = np.exp(random.normal(12.5, 0.5, 500))
    estimate = price**0.93 * 2.4 * np.exp(random.normal(0, 0.12, 500))
    found = ratio_statistics(estimate, price)
    # From assesspy 2.0.2 on this sample.
    expected = [9.445766161434, 1.012581827752, -0.018642344219]
    assert [found["cod"], found["prd"], prb(estimate, price)] == pytest.approx(expected)


def test_a_case_solved_by_hand():
    price = np.array([100, 200, 400])
    row = ratio_study([120, 200, 360], price, [110, 0, 0], [130, 200, 500]).iloc[0]
    assert [row.median_ratio, row["cod"], row.prd] == pytest.approx([1, 10, 3.1 / 3 * 700 / 680])
    assert [row.mdape, row.ppe10, row.coverage] == pytest.approx([10, 200 / 3, 2 / 3])


def test_only_the_level_changes_with_the_scale_of_the_estimates():
    for seed in range(5):
        estimate, price = fair_values(100, seed)
        before = ratio_statistics(estimate, price)
        expected = before | {"median_ratio": 3 * before["median_ratio"]}
        assert ratio_statistics(3000 * estimate, 1000 * price) == pytest.approx(expected)


def test_tiers_do_not_make_fair_values_look_regressive():
    tiers = ratio_study(*fair_values(20_000)).query("by == 'price tier'")
    assert tiers.n.tolist() == [4000] * 5
    assert tiers.median_ratio.tolist() == pytest.approx([1] * 5, abs=0.007)


@pytest.mark.parametrize("rows", [300, 5000])
def test_intervals_are_as_wide_as_the_spread_between_samples(rows):
    samples = [ratio_statistics(*fair_values(rows, seed)) for seed in range(200)]
    overall = [ratio_study(*fair_values(rows, seed)).iloc[0] for seed in range(8)]
    for name in samples[0]:
        spread = 2 * 1.96 * np.std([sample[name] for sample in samples])
        widths = [row[f"{name}_high"] - row[f"{name}_low"] for row in overall]
        assert np.mean(widths) == pytest.approx(spread, rel=0.2)


@pytest.mark.parametrize(
    ("rows", "scale", "verdict"),
    [(30, 1, "pass"), (30, 0.7, "low"), (30, 1.4, "high"), (29, 1, "")],
)
def test_verdicts(rows, scale, verdict):
    estimate, price = fair_values(rows)
    assert ratio_study(scale * estimate, price).median_ratio_verdict[0] == verdict


def test_every_kind_of_column_splits_all_the_sales():
    rows = np.arange(200)
    groups = {
        "area": np.where(rows < 10, np.nan, rows),
        "rooms": rows % 3,
        "street": np.array([f"street {n % 40}" if n else "" for n in rows], dtype=object),
        "mixed": np.array(["a", 1, None, np.nan] * 50, dtype=object),
        "garage": rows > 198,
        "empty": np.full(200, np.nan),
    }
    study = ratio_study(*fair_values(200), groups=groups)
    labels = study.groupby("by").group.agg(list)
    assert (study.groupby("by").n.sum() == 200).all()
    assert labels["area"][0] == "10 to 47" and labels["area"][5:] == ["(missing)"]
    assert labels["rooms"] == ["0", "1", "2"]
    assert len(labels["street"]) == 41 and labels["street"][-1] == "(missing)"


def test_rows_without_a_value_are_left_out():
    assert ratio_study([100, np.nan, 0, 100], [100, 100, 100, 100]).n[0] == 2
    with pytest.raises(HpnetError, match="needs a sale"):
        ratio_study([np.nan], [100])


def test_the_table_fits_a_terminal():
    estimate, price = fair_values(100)
    groups = {"long " * 40: np.array(["two\nlines " * 20] * 99 + ["lone"])}
    text = format_ratio_study(ratio_study(estimate * 0.7, price, price, price, groups))
    assert max(map(len, text.splitlines())) <= 100
    assert text.splitlines()[1].endswith("low")
    assert "?" in next(line for line in text.splitlines() if "lone" in line)


def test_a_verdict_needs_the_whole_interval_to_miss():
    estimate, price = fair_values(20_000)
    few, many = (ratio_study(0.89 * estimate[:n], price[:n]).iloc[0] for n in (40, 20_000))
    assert few.median_ratio_low < 0.9 < few.median_ratio_high
    assert (few.median_ratio_verdict, many.median_ratio_verdict) == ("pass", "low")


def test_outliers_are_trimmed_by_the_stated_rule_and_shown_beside_the_rest():
    estimate, price = fair_values(500)
    price[:10] /= 20
    row = ratio_study(estimate, price).iloc[0]
    assert (row.trimmed, row.cod_verdict) == (10, "pass")
    assert row.trimmed_cod == pytest.approx(ratio_statistics(estimate[10:], price[10:])["cod"])
    assert row["cod"] > 40
    price[:100] /= 20
    assert ratio_study(estimate, price).trimmed[0] <= 50


def test_the_range_for_cod_follows_the_kind_of_property():
    estimate, price = fair_values(3000)
    estimate *= np.random.default_rng(1).lognormal(0, 0.1, 3000)
    kinds = ("homes", "newer_homes")
    assert [ratio_study(estimate, price, property_type=kind).cod_verdict[0] for kind in kinds] == [
        "pass",
        "high",
    ]


def test_prd_and_prb_are_not_judged_within_a_tier():
    tiers = ratio_study(*fair_values(2000)).query("by == 'price tier'")
    assert set(tiers.prd_verdict) == set(tiers.prb_verdict) == {""}
    assert set(tiers.cod_verdict) == {"pass"}


def test_the_equity_measures_agree_with_public_implementations():
    random = np.random.RandomState(7)
    price = np.exp(random.normal(12.5, 0.5, 1000))
    estimate = price**0.93 * 2.4 * np.exp(random.normal(0, 0.12, 1000))
    # MKI from assesspy 2.0.2. VEI from openavmkit 0.7.0, with the draft standard's even proxy.
    assert equity_statistics(estimate, price) == pytest.approx([0.9302147481, -6.5468199490])
