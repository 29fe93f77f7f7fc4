import pytest

from hpnet.report.rendering import money, signed


@pytest.mark.parametrize(
    ("value", "text"),
    [(412_345.6, "412,346"), (41.234, "41.23"), (0.5, "0.5000"), (0, "0"), (float("nan"), "–")],
)
def test_money_keeps_four_figures_in_any_unit(value, text):
    assert money(value) == text


def test_signs():
    assert [signed(value) for value in (1200, -1200, 0, -0.2)] == ["+1,200", "−1,200", "0", "0"]
