"""The files and summaries of `evaluate`, `backtest` and `revalue`."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd

from hpnet.errors import listing
from hpnet.evaluation.ratio_study import FEWEST_FOR_VERDICT
from hpnet.report.outcome import study_of
from hpnet.report.page import write_report
from hpnet.report.ratio_text import clipped
from hpnet.report.rendering import money, write_page
from hpnet.report.verdict import coverage_sentence
from hpnet.tables.files import check_output, write_json
from hpnet.tables.reading import check_own_table
from hpnet.tables.writing import check_table_path, write_table
from hpnet.valuation.revaluation import MATERIAL_GAP, Revaluation
from hpnet.valuation.scoring import Scorecard

if TYPE_CHECKING:
    from hpnet.estimators.backtest import Backtest

_REPORTS = ".html", ".json"
_CHANGES_SHOWN = 15
_TITLES = {
    "months_ahead": "Months ahead",
    "area": "Area",
    "price_tier": "Price tier",
    "confidence": "Confidence",
    "fsd": "Claimed FSD",
}
_FIGURES = {
    "n": ("Sales", ",.0f"),
    "mdape": ("MdAPE %", ".1f"),
    "ppe10": ("PPE10 %", ".0f"),
    "rmsle": ("RMSLE", ".3f"),
    "median_ratio": ("Level", ".3f"),
    "coverage": ("In range %", ".1f"),
    "hit_rate": ("Hit rate %", ".1f"),
    "claimed_fsd": ("FSD claimed", ".3f"),
    "observed_fsd": ("Observed", ".3f"),
}


def check_evaluation_output(output: Path, inputs: list[str | Path]) -> None:
    """Refuse an output that is unusable, or would overwrite an input or a file of the user's."""
    check_output(output, *inputs)
    if output.suffix in _REPORTS:
        check_output(_rows_path(output), *inputs)
        check_own_table(_rows_path(output), ["row", "identifier", "date"])
    else:
        check_table_path(output)


def write_evaluation(card: Scorecard, output: Path) -> None:
    if output.suffix == ".json":
        write_json(output, card.full_metrics)
    elif output.suffix == ".html":
        write_report(study_of(card), output)
    assert card.rows is not None
    write_table(_rows_path(output), card.rows)


def _rows_path(output: Path) -> Path:
    return output.with_name(f"{output.stem}_sales.csv") if output.suffix in _REPORTS else output


def write_backtest(backtest: "Backtest", folder: Path) -> None:
    write_json(folder / "backtest.json", backtest.metrics)
    write_table(folder / "scored.csv", backtest.sales)
    tables = {"Origin": backtest.origins}
    tables |= {_TITLES[name]: table for name, table in backtest.tables.items()}
    write_page(
        folder / "report.html",
        "backtest.html",
        backtest=backtest,
        findings=_findings(backtest),
        tables={title: table.to_dict("records") for title, table in tables.items()},
        areas=backtest.differing_areas.to_dict("records"),
        columns=_FIGURES,
        fewest=FEWEST_FOR_VERDICT,
    )


def describe_backtest(backtest: "Backtest") -> str:
    tables = (
        _as_text(backtest.tables[name], _TITLES[name]) for name in ("months_ahead", "confidence")
    )
    report = f"\nReport: {backtest.folder / 'report.html'}" if backtest.folder else ""
    return "\n".join(["", *(f"{table}\n" for table in tables), *_findings(backtest), report])


def _as_text(table: pd.DataFrame, title: str) -> str:
    shown = {
        head: table[name].map(f"{{:{form}}}".format) for name, (head, form) in _FIGURES.items()
    }
    return pd.DataFrame({title: table["group"]} | shown).to_string(index=False)


def _findings(backtest: "Backtest") -> list[str]:
    overall, areas = backtest.overall, backtest.differing_areas
    levels = backtest.origins["median_ratio"]
    named = (
        f"{clipped(area, 40)} ({gap:+.1f}%)"
        for area, gap in areas[["area", "difference"]].to_numpy()
    )
    return [
        f"The median ratio of value to price was {overall['median_ratio']:.3f}, and ran from "
        f"{levels.min():.3f} to {levels.max():.3f} among the origins.",
        coverage_sentence(overall["coverage"] / 100, backtest.coverage, overall["n"]),
        f"The claimed FSD was {overall['claimed_fsd']:.3f}, and the observed "
        f"{overall['observed_fsd']:.3f}.",
        f"Values differ from those elsewhere by more than chance in: {listing(named)}."
        if len(areas)
        else "No area's level differs from the rest by more than chance.",
    ]


def describe_revaluation(result: Revaluation) -> str:
    grades = result.table["confidence"].value_counts()
    lines = [
        *result.notes,
        f"Valued {len(result.table):,} parcels. Confidence: "
        + ", ".join(f"{count:,} {grade}" for grade, count in grades.items())
        + ".",
    ]
    if gap := result.gap:
        lines += [
            f"The {gap['sold']:,} sold parcels changed by a median {gap['sold_change']:+.1f}%, "
            f"and the {gap['unsold']:,} unsold by {gap['unsold_change']:+.1f}%: a gap of "
            f"{gap['gap']:+.1f} points (95%: {gap['gap_low']:+.1f} to {gap['gap_high']:+.1f}).",
            f"They changed alike, within {MATERIAL_GAP:g} points."
            if result.alike
            else f"That is beyond {MATERIAL_GAP:g} points. Check whether the previous values "
            "followed sales, or the sold homes were improved.",
        ]
    else:
        lines.append("There are too few sold or unsold parcels to compare their changes.")
    largest = result.largest_changes.head(_CHANGES_SHOWN)
    formats: dict[Any, Any] = {"previous": money, "estimate": money, "change": "{:+,.0f}%".format}
    formats["identifier"] = lambda text: clipped(text, 24)
    table = largest.to_string(index=False, formatters=formats)
    return "\n".join([*lines, "", "The largest changes, for review:", table])
