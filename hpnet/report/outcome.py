"""Writes a run's results to its folder, and describes them for the terminal."""

from pathlib import Path
from typing import Any

from hpnet.errors import listing
from hpnet.evaluation.metrics import format_scores
from hpnet.report.page import write_report
from hpnet.report.study import Study
from hpnet.report.summary import describe_rows
from hpnet.tables.files import write_json
from hpnet.tables.writing import write_table
from hpnet.valuation.outcome import Outcome
from hpnet.valuation.phrases import market_phrases
from hpnet.valuation.scoring import Scorecard


def study_of(card: Scorecard, **sections: Any) -> Study:
    """Build a report's `Study` from a scorecard. `sections` sets further fields of the study."""
    shown = {"sales": card.sales, "notes": card.notes} | sections
    return Study(
        title=card.title,
        schema=card.valuer.schema,
        scored=card.sales,
        valued=card.valued,
        coverage=card.coverage,
        split_name=card.split_name,
        scores=card.scores,
        ratios=card.ratios,
        rival_ratios=card.rival_ratios,
        contest=card.contest,
        drift=card.drift,
        phrases=market_phrases(card.valuer, card.sales),
        **shown,  # type: ignore[arg-type]
    )


def write_outcome(outcome: Outcome, folder: Path, **sections: Any) -> None:
    """Write the model, its scores, its tables and its report. `sections` goes to `study_of`."""
    dataset, final = outcome.dataset, outcome.final
    final.save(folder / "model.hpnet")
    write_json(folder / "metrics.json", final.scores)
    write_table(folder / "scored.csv", outcome.scored_table())
    if len(screened := outcome.screened_table()):
        write_table(folder / "screened.csv", screened)
    if dataset.options.market_index and len(final.past.index.days) > 1:
        sections |= {"index": final.past.index, "outlook": final.outlook}
        write_table(folder / "market_index.csv", final.market_index())
    notes = describe_rows(dataset)
    if len(doubted := dataset.scored_only):
        rows = dataset.schema.row_labels(doubted["row"].to_numpy())
        notes.append(
            f"{len(doubted):,} held-out sales have implausible prices. They are scored, but "
            f"the saved model leaves them out: row {listing(rows)}."
        )
    sections |= {"sales": dataset.train.sales, "notes": notes, "importance": outcome.importance}
    write_report(study_of(outcome.card, **sections), folder / "report.html")


def describe_scores(card: Scorecard) -> str:
    metrics = card.metrics
    doubted = metrics["rows_without_confidence"]
    kind = "" if card.rows is not None and not card.drift else "unseen "
    return (
        f"Scores on {len(card.sales):,} {kind}sales, {card.split_name}:\n"
        f"{format_scores(card.scores)}\n"
        f"The {card.coverage:.0%} ranges hold {metrics['coverage']:.1f}% of the prices."
    ) + (f" {doubted:,} of the sales are valued with the confidence 'none'." if doubted else "")


def describe_outcome(outcome: Outcome, folder: Path, output: str | Path | None) -> str:
    model = output or folder / "model.hpnet"
    return (
        f"\n{describe_scores(outcome.card)}\n"
        f"Most influential: {', '.join(list(outcome.importance)[:5])}. "
        "Leave out any that is unknown before a sale with --data.exclude.\n\n"
        f"Report: {folder / 'report.html'}\n"
        f"Model:  {model}, which also draws on the held-out sales\n"
        f"Next:   hpnet predict --model {model} --input houses.csv --output valued.csv"
    )
