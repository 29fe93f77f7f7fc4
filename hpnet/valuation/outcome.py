"""What a run ends with: the scored valuer's results, and the valuer to save."""

import json
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from hpnet.evaluation.metrics import score
from hpnet.features.dataset import Dataset
from hpnet.valuation.fitting import final_valuer
from hpnet.valuation.importance import permutation_importance
from hpnet.valuation.predictor import Predictor
from hpnet.valuation.scoring import score_sales
from hpnet.valuation.valuer import Valuer


class Outcome:
    """Scores a valuer on the test rows, and gives those scores to the one that is saved."""

    def __init__(
        self, dataset: Dataset, scored: Valuer, final: Predictor, findings: dict[str, Any]
    ) -> None:
        """`final` is the predictor to save, and `findings` join the scores."""
        self.dataset, self.scored = dataset, scored
        self.final = final_valuer(scored, dataset, final)
        self.card = score_sales(
            scored,
            dataset.test,
            title=dataset.options.title,
            split_name=dataset.split_name,
            rivals=None if dataset.rival is None else {str(dataset.options.rival): dataset.rival},
        )
        metrics = self.card.metrics | {
            "identifier": self.final.provenance.identifier,
            "validation": validation_scores(scored, dataset),
            "left_out": dataset.screened["reason"].value_counts().to_dict(),
        }
        # Through JSON, so that they equal what is read from metrics.json.
        text = json.dumps(metrics | self._members() | findings)
        self.final.scores = json.loads(text, parse_constant=lambda _: None)

    @cached_property
    def importance(self) -> dict[str, float]:
        return permutation_importance(self.scored, self.dataset.validation)

    def scored_table(self) -> pd.DataFrame:
        """Each test sale with its estimate and range, in the order of the files."""
        test, valued = self.dataset.test, self.card.valued
        known = {"row": test.row, "identifier": test.identifier, "price": test.price}
        return self._labelled(valued.assign(**known)[[*known, *valued]].sort_values("row"))

    def screened_table(self) -> pd.DataFrame:
        left_out, doubted = self.dataset.screened, self.dataset.scored_only
        return self._labelled(
            pd.concat([left_out.assign(scored=False), doubted.assign(scored=True)])
        )

    def _labelled(self, table: pd.DataFrame) -> pd.DataFrame:
        schema = self.dataset.schema
        if len(schema.sources) < 2:
            return table
        return table.assign(row=schema.row_labels(table["row"].to_numpy(dtype=int)))

    def _members(self) -> dict[str, Any]:
        """Each seed's own scores, where several were trained side by side."""
        member_values = getattr(self.scored.predictor, "member_values", None)
        past, test = self.dataset.train, self.dataset.test
        members = member_values(past.query(test)) if member_values else []
        scores = [score(np.exp(each + past.level_at_sale(test)), test.price) for each in members]
        return {"members": scores} if len(scores) > 1 else {}


def validation_scores(valuer: Valuer, dataset: Dataset) -> dict[str, float]:
    """The scores to choose among models by, which leave the test rows unseen."""
    held = dataset.validation
    return score(valuer.value(held)["estimate"].to_numpy(), held.price)
