"""The fitted state that a checkpoint needs besides its weights."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
import torch

from hpnet.data.houses import Houses
from hpnet.errors import require
from hpnet.features.credibility import review_sales
from hpnet.features.dataset import Dataset
from hpnet.features.text import TextEncoder
from hpnet.valuation.model_file import content_bytes, content_of

_FEWEST_HELD_OUT = 2


@dataclass
class FittedInputs:
    """The encoder of a network's inputs, and a record of the sales that it was trained on."""

    encoder: Any
    """A dataclass that a model file can hold."""
    shape: dict[str, Any]
    """The network's layer sizes that depend on the sales."""
    columns: dict[str, list[str]]
    mean_value: float
    """The training rows' mean log value, which ties the output to this market's prices."""
    earlier: dict[str, np.ndarray] = field(default_factory=dict)
    """Hashes of the sales that earlier runs trained and validated these weights on."""
    seen: dict[str, np.ndarray] = field(default_factory=dict)
    """The hashes in `earlier`, together with those of this run."""
    text: TextEncoder | None = None
    """The terms and topics that the network's inputs from text stand for."""

    @classmethod
    def of(cls, encoder: Any, shape: dict[str, Any], dataset: Dataset) -> "FittedInputs":
        text = dataset.train.text.outline() if dataset.train.text else None
        inputs = cls(encoder, shape, _columns(dataset), _mean_value(dataset), text=text)
        return inputs.meeting(dataset)

    def meeting(self, dataset: Dataset) -> "FittedInputs":
        """Return a copy whose `seen` includes this data set's training and validation rows."""
        own = {"train": _hashes(dataset.train.sales), "validation": _hashes(dataset.validation)}
        seen = {part: np.union1d(own[part], self.earlier.get(part, own[part])) for part in own}
        return replace(self, seen=seen)

    def carried_to(self, dataset: Dataset) -> "FittedInputs":
        """Return a copy for fine-tuning on other sales, which must have the same columns."""
        for role, names in _columns(dataset).items():
            require(
                names == self.columns.get(role, []),
                f"The network learnt from the {role} columns {self.columns.get(role, [])}, but "
                f"these sales have {names}. Match them with --data.only and --data.roles.",
            )
        return replace(self, earlier=self.seen, mean_value=_mean_value(dataset))

    def unseen_held_out(self, dataset: Dataset) -> Dataset:
        """Move the held-out sales that earlier runs used to the training rows."""
        if not self.earlier:
            return dataset
        validation, test, train = dataset.validation, dataset.test, dataset.train
        old_validation = np.isin(_hashes(validation), self.earlier["train"])
        old_test = np.isin(_hashes(test), np.concatenate(list(self.earlier.values())))
        require(
            min((~old_validation).sum(), (~old_test).sum()) >= _FEWEST_HELD_OUT,
            "The network has already learnt from the held-out sales, so none is left to score it. "
            "Add new sales, or read and split these as its own run did.",
        )
        sales = Houses.join([train.sales, validation[old_validation], test[old_test]])
        credibility = np.append(train.credibility, np.ones(len(sales) - len(train.sales)))
        adjusted = review_sales(sales, dataset.encoding, train.built, dataset.options).adjusted(
            sales
        )
        return replace(
            dataset,
            train=replace(train, sales=sales, credibility=credibility, adjusted=adjusted),
            validation=validation[~old_validation],
            test=test[~old_test],
            rival=None if dataset.rival is None else dataset.rival[~old_test],
            texts=np.vstack(
                [dataset.texts, validation.texts[old_validation], test.texts[old_test]]
            ),
        ).with_text_encoder(self.text)

    @cached_property
    def packed(self) -> torch.Tensor:
        """The fields as a tensor of bytes, which a `weights_only` checkpoint can hold."""
        content = {name: getattr(self, name) for name in self.__dataclass_fields__}
        return torch.frombuffer(bytearray(content_bytes(content)), dtype=torch.uint8)

    @classmethod
    def unpacked(cls, packed: torch.Tensor) -> "FittedInputs":
        return cls(**content_of(packed.cpu().numpy().tobytes(), "The checkpoint"))


def _columns(dataset: Dataset) -> dict[str, list[str]]:
    return {role: list(dataset.schema.names(role)) for role in ("number", "category", "text")}


def _mean_value(dataset: Dataset) -> float:
    return float(dataset.train.values(dataset.train.sales).mean())


def _hashes(sales: Houses) -> np.ndarray:
    """Hash each sale by its price, date and numbers, which are the same in any file."""
    with np.errstate(over="ignore"):
        cells = np.column_stack([sales.price, sales.day, sales.numbers]).astype(np.float32)
    return pd.util.hash_pandas_object(pd.DataFrame(cells), index=False).to_numpy()
