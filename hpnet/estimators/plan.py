"""What a comparison is asked to do."""

from dataclasses import dataclass, field, fields, replace
from typing import Any, Literal, get_args

from sklearn.model_selection import ParameterGrid

from hpnet.errors import HpnetError, listing, require
from hpnet.evaluation.weights import Rule
from hpnet.training.registry import build_model
from hpnet.training.regressor import Regressor
from hpnet.training.trainer_options import chosen_options
from hpnet.valuation.class_paths import class_path
from hpnet.valuation.design import DesignOptions

AVERAGE = "average"
PaperRule = Literal["s_aic", "s_bic"]
USUAL_BEST = ("comparables", "comparables_wide", "kriged_boosting")
DEFAULT_MODELS = (*USUAL_BEST, "linear")
_SMALL_STEPS = {
    "max_iter": 400,
    "learning_rate": 0.04,
    "max_leaf_nodes": 40,
    "min_samples_leaf": 40,
    "max_features": 0.2,
    "l2_regularization": 300.0,  # Keeps small leaves, and so the jumps between them, small.
    "max_bins": 127,
    "early_stopping": False,
}
PRESETS: dict[str, dict[str, Any]] = {
    "comparables_wide": {
        "model": "comparables",
        "options": {"nearest": 20, "alike": 12, "width": 112},
    },
    "kriged_boosting": {"model": "gradient_boosting", "options": _SMALL_STEPS, "kriging": True},
}
"""Names that stand for a whole entry of a config."""


@dataclass(kw_only=True)
class Candidate(DesignOptions):
    """One model in a comparison. The design options and `log_price` are for baselines."""

    name: str
    """Its name on the leaderboard."""
    model: str | None = None
    """A model's name, or a network's or a regressor's class path. The name, unless given."""
    options: dict[str, Any] = field(default_factory=dict)
    """Its constructor's arguments."""
    grid: dict[str, list[Any]] = field(default_factory=dict)
    """Arguments to choose among, by K-fold RMSE on the training rows."""
    log_price: bool = True
    """Whether a baseline learns the log of the price."""
    max_epochs: int | None = None
    """A network's own length, in place of --trainer.max_epochs."""

    def build(self, seed: int, chosen: dict[str, Any] | None = None) -> Any:
        """A new, unfitted LightningModule or regressor."""
        return build_model(self.model or self.name, self.options | (chosen or {}), seed)

    def settings(self) -> list[dict[str, Any]]:
        try:
            return list(ParameterGrid(self.grid))
        except (TypeError, ValueError) as error:
            raise HpnetError(f"The grid of {self.name!r} is unusable: {error}") from error

    @property
    def is_network(self) -> bool:
        return isinstance(self.build(0, self.settings()[0]), Regressor)

    def check(self) -> None:
        """Refuse a misspelt or misplaced option before any model is trained."""
        for setting in self.settings():
            self.build(0, setting)
        usual = Candidate(name=self.name)
        for_baselines = [*(each.name for each in fields(DesignOptions)), "log_price"]
        foreign = for_baselines if self.is_network else ["max_epochs"]
        given = [name for name in foreign if getattr(self, name) != getattr(usual, name)]
        require(
            not given,
            f"{self.name!r} is a {'network' if self.is_network else 'baseline'}, so it takes no "
            f"{listing(given)}. A model's own options go under `options`.",
        )
        require(
            self.log_price or not self.kriging,
            f"{self.name!r} corrects a kriging estimate of log price, so it needs log_price: true.",
        )
        chosen_options({"max_epochs": self.max_epochs})


@dataclass(kw_only=True)
class Plan:
    """What to compare."""

    models: list[str | Candidate] | None = None
    """Names, such as '[comparables, lasso]', or a config's entries. Four models unless given."""
    seeds: int = 1
    """How many times to train each model."""
    vary_split: bool = False
    """Draw another random split for each seed."""
    seed_everything: int = 0
    """The first seed."""
    folds: int = 0
    """Also score each model by K-fold RMSE on the training rows. Grids use 3 unless given."""
    rule: Rule = "jackknife"
    """How the average weighs the models."""
    paper_rules: list[PaperRule] = field(default_factory=list)
    """Also rank the averages by smoothed AIC or BIC of training residuals and parameter counts."""
    training_scores: bool = False
    """Also report how each model's estimates of its own training rows correlate with the prices."""
    output: str | None = None
    """Also write the averaged model to this path."""
    folder: str | None = None
    """The run's folder. Models already finished in it are not fitted again."""
    only_seed: int | None = None
    """Fit just this seed's models into --folder, as one task of a job array."""
    trainer: dict[str, Any] = field(default_factory=dict)
    """Lightning Trainer options for the networks, such as --trainer.precision bf16-mixed."""

    def __post_init__(self) -> None:
        require(self.seeds >= 1, f"--seeds must be at least 1, not {self.seeds}.")
        require(self.seed_everything >= 0, "--seed_everything must be 0 or more.")
        require(
            self.folds == 0 or self.folds >= 2, f"--folds must be 0 or at least 2: {self.folds}"
        )
        require(
            self.only_seed is None or (self.folder and self.only_seed in self.seed_range),
            f"--only_seed needs --folder, and must be one of the seeds {list(self.seed_range)}.",
        )
        for rule, choices in (self.rule, Rule), *((each, PaperRule) for each in self.paper_rules):
            require(rule in get_args(choices), f"The rule {rule!r} is none of {get_args(choices)}.")
        self.trainer = chosen_options(self.trainer)
        require(
            str(self.trainer.get("devices", 1)) == str(self.trainer.get("num_nodes", 1)) == "1",
            "A comparison trains on one device. Spread its seeds with --only_seed.",
        )

    @property
    def needs_training_values(self) -> bool:
        return self.training_scores or bool(self.paper_rules)

    @property
    def seed_range(self) -> range:
        return range(self.seed_everything, self.seed_everything + self.seeds)

    def candidates(self) -> list[Candidate]:
        named = [as_candidate(each) for each in self.models or DEFAULT_MODELS]
        averages = [AVERAGE, *(f"{AVERAGE}_{rule}" for rule in self.paper_rules)]
        names = [candidate.name for candidate in named]
        require(
            len({*names, *averages}) == len(names + averages),
            f"Give each model a name of its own: {names}",
        )
        for candidate in named:
            candidate.check()
        unused = self.trainer.keys() - {"default_root_dir", "enable_progress_bar"}
        require(
            not unused or any(candidate.is_network for candidate in named),
            f"--trainer.{listing(sorted(unused))} is for networks, and none is being compared.",
        )
        return named


def as_candidate(entry: Any) -> Candidate:
    """Make a candidate from a name, a class path, a class, or a config's entry."""
    if isinstance(entry, Candidate):
        return _with_preset(entry)
    if isinstance(entry, type):
        entry = {"name": entry.__name__, "model": entry}
    given: Any = {"name": entry} if isinstance(entry, str) else entry
    try:
        if isinstance(dict(given).get("model"), type):
            given = given | {"model": class_path(given["model"])}
        return _with_preset(Candidate(**given))
    except (TypeError, ValueError) as error:
        raise HpnetError(f"{entry!r} is no model's name, class or entry: {error}") from error


def _with_preset(candidate: Candidate) -> Candidate:
    """The candidate, completed by the preset that it names. Its own options take precedence."""
    preset = PRESETS.get(candidate.model or candidate.name)
    if preset is None:
        return candidate
    own: dict[str, Any] = {"options": preset["options"] | candidate.options}
    own |= {} if candidate.kriging is None else {"kriging": candidate.kriging}
    return replace(candidate, **preset | own)
