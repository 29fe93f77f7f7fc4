"""Split sales, with the encoding and the market index that the training rows give."""

import hashlib
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
import pandas as pd

from hpnet.data.houses import Houses
from hpnet.data.options import DataOptions
from hpnet.data.sales import FEWEST_SALES, load_sales, screened_rows
from hpnet.data.schema import Schema
from hpnet.data.screening import require_few_errors
from hpnet.data.splits import TEST, TRAIN, VALIDATION
from hpnet.data.wording import Wording
from hpnet.features.construction import Construction, year_built_column
from hpnet.features.credibility import (
    ERRORS,
    GROSS_ERROR,
    NO_DATE,
    RARE,
    SLIPPED_DIGIT,
    Review,
    review_sales,
)
from hpnet.features.encoding import Encoding
from hpnet.features.hedonic import Hedonic, fit_hedonic
from hpnet.features.increasing_columns import Kind, increasing_columns, named_increasing
from hpnet.features.market_index import MarketIndex
from hpnet.features.recognition import timing_columns
from hpnet.features.similarity import Similarity
from hpnet.features.text import Prices, TextEncoder
from hpnet.features.training_sales import TrainingSales


@dataclass
class Dataset:
    options: DataOptions
    schema: Schema
    encoding: Encoding
    hedonic: Hedonic
    construction: Construction
    train: TrainingSales
    validation: Houses
    test: Houses
    split_name: str
    screened: pd.DataFrame
    """The rows left out: row, identifier, price, part and reason."""
    unread: dict[str, np.ndarray]
    """For each column, the rows whose cells could not be read."""
    doubted: Houses
    """The training rows that were left out for their prices."""
    rival: np.ndarray | None
    """Someone else's values of the test rows."""
    texts: np.ndarray
    """The training rows' passages, which `train` does not hold, since it is saved."""
    wording: Wording = field(default_factory=Wording)

    @cached_property
    def similarity(self) -> Similarity:
        return Similarity.fit(self.train.sales, self.encoding, self.hedonic, self.train.text)

    @cached_property
    def increasing_columns(self) -> dict[int, Kind]:
        return increasing_columns(self.schema, self.train.sales, self.hedonic, self.options)

    @cached_property
    def calibrating(self) -> Houses:
        """The validation rows, screened as the training rows were, since a range is for a home."""
        if len(self.doubted) <= RARE * len(self.train.sales) or self.options.rules_of:
            return self.validation
        # The screened training rows come too: they show which prices were shared.
        sales = Houses.join([self.validation, self.train.sales, self.doubted])
        review = review_sales(sales, self.encoding, self.train.built, self.options)
        # An odd price may yet be real, and the range must allow for that.
        possible = (review.reasons == GROSS_ERROR) & (abs(review.residuals) < SLIPPED_DIGIT)
        kept = ((review.reasons == "") | possible)[: len(self.validation)]
        return self.validation[kept] if kept.sum() >= 2 else self.validation

    @property
    def everything(self) -> TrainingSales:
        """Training rows, then the held-out ones. Only the saved model, never scored, sees this."""
        return self._widened[0]

    @property
    def scored_only(self) -> pd.DataFrame:
        """Held-out rows that count in the scores, but that the saved model does not believe."""
        return self._widened[1]

    def refitted(self, rows: np.ndarray) -> "Dataset":
        """This data set for a fold: everything is learnt afresh from these of its training rows."""
        sales, built = self.train_with_texts[rows], self.train.built
        encoding = Encoding.fit(sales)
        review = review_sales(sales, encoding, built, replace(self.options, screen=False))
        train, texts = _training_sales(sales, review, built, self.schema, self.options)
        train = _reading_text(train, texts, encoding, review.residuals[review.reasons == ""])
        return replace(self, encoding=encoding, hedonic=review.hedonic, train=train, texts=texts)

    def with_text_encoder(self, earlier: TextEncoder | None) -> "Dataset":
        """This data set with its texts encoded as an earlier run's were, whose network goes on."""
        train = replace(self.train, text=None)
        train.sales = replace(train.sales, words=train.sales.words[:, :0])
        if earlier:
            residuals = fit_hedonic(train.sales, self.encoding).residuals
            train = _reading_text(train, self.texts, self.encoding, residuals, earlier)
        return replace(self, train=train)

    @property
    def train_with_texts(self) -> Houses:
        """The training rows as they were read, for another encoder to give them their words."""
        return replace(self.train.sales, texts=self.texts, words=self.train.sales.words[:, :0])

    @cached_property
    def _widened(self) -> tuple[TrainingSales, pd.DataFrame]:
        groups = [self.train_with_texts, self.validation, self.test]
        groups += [] if self.options.rules_of else [self.doubted]
        sales, built = Houses.join(groups), self.train.built
        parts = np.repeat([TRAIN, VALIDATION, TEST, -1][: len(groups)], list(map(len, groups)))
        review = review_sales(sales, self.encoding, built, self.options)
        review.reasons[parts == TRAIN] = ""
        held = screened_rows(sales[parts >= 0], parts[parts >= 0], review.reasons[parts >= 0])
        review.reasons[parts < 0] = "doubted"
        widened, texts = _training_sales(sales, review, built, self.schema, self.options)
        if self.train.text:
            residuals = review.residuals[review.reasons == ""]
            widened = _reading_text(widened, texts, self.encoding, residuals, self.train.text)
        # The same base as the training index, so that values keep their meaning.
        days = self.train.sales.day
        shift = np.mean(self.train.index(days) - widened.index(days), where=_usable(days))
        widened.index = widened.index.shifted(float(shift))
        return widened, held

    @cached_property
    def fingerprint(self) -> str:
        """Changes with any cell that is used, and with the split."""
        digest = hashlib.sha256(self.train.index.levels.round(4).tobytes())
        for part in (self.train.sales, self.validation, self.test):
            digest.update(f"{len(part)}".encode() + part.keys.tobytes() + part.price.tobytes())
            digest.update(part.address.tobytes())
        for texts in (self.texts, self.validation.texts, self.test.texts):
            for passage in texts.ravel():
                digest.update(passage.tokens)
        return digest.hexdigest()[:16]


def load_dataset(
    options: DataOptions, table: pd.DataFrame | None = None, fewest_sales: int = FEWEST_SALES
) -> Dataset:
    """Read, screen and split sales, and fit what every model shares to the training rows.

    Args:
        options: The file, its price column and how to read it.
        table: A data frame to take in the file's place.
        fewest_sales: Fewer usable sales than this are refused.
    """
    split = load_sales(options, table, fewest_sales)
    sales, train = split.sales, split.sales[split.kept(TRAIN)]
    encoding, built = Encoding.fit(train), year_built_column(train, split.schema)
    review = review_sales(train, encoding, built, options)
    if not options.rules_of:
        require_few_errors(review.reasons, ERRORS)
    split.reasons[split.kept(TRAIN)] = review.reasons
    for part in (VALIDATION, TEST) if review.drops_undated else ():
        if (split.kept(part) & sales.dated).sum() >= 2:
            split.reasons[split.kept(part) & ~sales.dated] = NO_DATE
    named_increasing(split.schema, options)  # Refused now, and not after training.
    past, texts = _training_sales(train, review, built, split.schema, options)
    return Dataset(
        options,
        split.schema,
        encoding,
        review.hedonic,
        review.construction,
        _reading_text(past, texts, encoding, review.residuals[review.reasons == ""]),
        sales[split.kept(VALIDATION)],
        sales[split.kept(TEST)],
        split.split_name,
        screened_rows(sales, split.parts, split.reasons),
        split.unread,
        train[review.reasons != ""],
        None if split.rival is None else split.rival[split.kept(TEST)],
        texts,
        split.wording,
    )


def _training_sales(
    sales: Houses, review: Review, built: int, schema: Schema, options: DataOptions
) -> tuple[TrainingSales, np.ndarray]:
    """The sales that pass the review, and apart from them their texts."""
    index = review.hedonic.index
    if not options.market_index:
        index = MarketIndex.flat(np.minimum(sales.day, index.last_day))
    kept, bare = review.reasons == "", replace(sales, texts=sales.texts[:, :0])
    past = TrainingSales(
        bare, index, review.credibility, review.adjusted(sales), built, timing_columns(schema)
    )
    return past[kept], sales.texts[kept]


def _reading_text(
    past: TrainingSales,
    texts: np.ndarray,
    encoding: Encoding,
    residuals: np.ndarray,
    earlier: TextEncoder | None = None,
) -> TrainingSales:
    """The sales with their words and an encoder, which is new or else `earlier` refitted."""
    if not texts.shape[1]:
        return past
    sales = replace(past.sales, texts=texts)
    prices = Prices(past.values(sales), residuals)
    text, words = (
        earlier.refitted(sales, prices) if earlier else TextEncoder.fit(sales, encoding, prices)
    )
    return replace(past, sales=replace(past.sales, words=words), text=text)


def _usable(days: np.ndarray) -> np.ndarray:
    """The rows with dates, or all of them in a table that has none."""
    return ~np.isnan(days) | np.isnan(days).all()
