"""The options that the jobs take."""

from collections.abc import Mapping, Sequence
from dataclasses import astuple, dataclass, field, replace
from typing import Any, Self

from inshi._utils import Parameter, ParameterError
from inshi.ingestion import ColumnOptions, ReaderOptions, RuleFiles
from inshi.registry import COMMAND_DEFAULTS, Capability, ModelSpec, Task


@dataclass(frozen=True, kw_only=True)
class TrainingOptions:
    """What `fit_files` and `compare_files` both take. ``inshi fit --help`` describes each."""

    reader: ReaderOptions = field(default_factory=ReaderOptions)
    hyperparameters: Mapping[str, Any] = field(default_factory=dict)
    target: str | None = None
    weight: str | None = None
    offset: str | None = None
    exposure: str | None = None
    event: str | None = None
    strata: str | None = None
    user: str | None = None
    item: str | None = None
    ignore: Sequence[str] = ()
    ids: Sequence[str] = ()
    user_features: str | None = None
    item_features: str | None = None
    random_state: int = 0
    verbose: bool | str = "auto"

    @property
    def columns(self) -> ColumnOptions:
        """The column options of a supervised model, to which users and items are just ids."""
        ids = [*self.ids, *filter(None, (self.user, self.item))]
        arguments = {"offset": self.offset, "exposure": self.exposure, "strata": self.strata}
        fit_arguments = {name: column for name, column in arguments.items() if column}
        return ColumnOptions(self.target, self.weight, self.ignore, ids, self.event, fit_arguments)

    def resolve_roles(self, specs: Sequence[ModelSpec], subject: str) -> Self:
        """Reject the columns that some of `specs` lack. A survival model's time is its target."""
        if self.offset or self.exposure:  # which select the regressor of a group name
            specs = [
                spec for spec in specs if not (spec.group_name and spec.task is Task.CLASSIFICATION)
            ] or specs
        if not all(spec.supports(Capability.OFFSET) for spec in specs):
            reject_options(subject, offset=self.offset)
        if not all(spec.supports(Capability.EXPOSURE) for spec in specs):
            reject_options(subject, exposure=self.exposure)
        if not all(spec.task is Task.SURVIVAL for spec in specs):
            reject_options(subject, event=self.event, strata=self.strata)
            return self
        hyperparameters = dict(self.hyperparameters)
        target = hyperparameters.pop("time", self.target)
        return replace(self, target=target, hyperparameters=hyperparameters)

    @property
    def role_parameters(self) -> dict[str, str]:
        """The column options that are set, as parameters of a recommender."""
        roles = {"user": self.user, "item": self.item, "rating": self.target, "weight": self.weight}
        return {role: name for role, name in roles.items() if name}

    @property
    def attribute_paths(self) -> dict[str, str]:
        """The files of attributes that are set, by the name of the parameter of `fit`."""
        paths = {"user_features": self.user_features, "item_features": self.item_features}
        return {name: path for name, path in paths.items() if path}

    @property
    def runtime_parameters(self) -> dict[str, Any]:
        """The parameters that are passed only to the models that have them."""
        return COMMAND_DEFAULTS | {
            "random_state": self.random_state,
            "n_jobs": self.reader.n_jobs,
            "verbose": self.verbose,
        }


@dataclass(frozen=True, kw_only=True)
class FitOptions:
    """What only `fit_files` takes. ``inshi fit --help`` describes each."""

    #: The path of the model file to write.
    out: str
    #: A name from the registry. By default, that of `init_model`, or else "fm".
    model: str | None = None
    #: The path of the validation data.
    eval_set: str | None = None
    #: The path of the model to warm-start from.
    init_model: str | None = None
    allow_repeats: bool = False
    resume: bool = False
    checkpoint: str | None = None
    checkpoint_every: float | None = None
    stream: bool | None = None
    scratch: str | None = None
    scheduler: str | None = None
    omit_history: bool = False
    save_dtype: str | None = None


@dataclass(frozen=True, kw_only=True)
class MetricOptions:
    """The parameters of `inshi.evaluate`. No `metrics` means the model's default ones."""

    metrics: Sequence[str] = ()
    exclude_seen: bool | None = None
    min_rating: float | None = None
    segments: bool = False
    only_seen: bool = False
    rules: RuleFiles = field(default_factory=RuleFiles)

    def get_keywords(self) -> dict[str, Any]:
        """Return the keywords of `inshi.evaluate` that are set and that name no file."""
        flags = {"segments": self.segments, "only_seen": self.only_seen}
        values = {"exclude_seen": self.exclude_seen, "min_rating": self.min_rating}
        return values | {name: True for name, is_set in flags.items() if is_set}

    def list_rule_paths(self) -> list[str]:
        return [value for value in astuple(self.rules) if isinstance(value, str)]


@dataclass(frozen=True, kw_only=True)
class RecommendOptions:
    """What to recommend for. ``inshi recommend --help`` describes each option."""

    n: int = 10
    users: Sequence[str] = ()
    users_file: str | None = None
    all_users: bool = False
    history: Sequence[str] = ()
    basket: Sequence[str] = ()
    similar_to: Sequence[str] = ()
    complete: Sequence[str] = ()
    baskets_file: str | None = None
    item: str | None = None
    exclude_seen: bool | None = None
    only_seen: bool = False
    rules: RuleFiles = field(default_factory=RuleFiles)


def reject_options(subject: str, /, **options: object) -> None:
    """Raise for the first of `options` that is set, saying that it does not apply to `subject`."""
    for name, value in options.items():
        if value:
            raise ParameterError(t"{Parameter(name)} does not apply to {subject}")
