"""The arguments of a call's rules, their form in a model's indices, and rules that are reused."""

import copy
import operator
from collections.abc import Callable, Iterator, KeysView, ValuesView
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from inshi import _core
from inshi._utils import Parameter, ParameterError, check_float, check_integer
from inshi.recommenders._errors import prefix_error
from inshi.recommenders.components._derived_cache import BOTH_SIDES, Side
from inshi.recommenders.components._interaction_data import InteractionData
from inshi.recommenders.components._interaction_store import convert_to_lists, convert_to_matrix
from inshi.recommenders.components._scorer import ItemFilter
from inshi.recommenders.rules._item_sets import KeyedLists, RuleColumns, read_item_set
from inshi.recommenders.rules._item_values import read_boosts, read_groups

_EMPTY: NDArray[Any] = np.empty(0, np.int32)
#: These can be read only once, or cannot be copied.
_TRANSIENT_TYPES = (Iterator, KeysView, ValuesView)


class IndexedRules(NamedTuple):
    """Rules in one model's indices."""

    #: Those that apply to every query.
    core: _core.ResolvedRules | None = None
    allowed: tuple[KeyedLists, ...] = ()
    blocked: tuple[KeyedLists, ...] = ()

    def gather_lists(self, query_ids: NDArray[Any], columns: RuleColumns) -> list[Any]:
        """Return the allowed and the blocked lists of the queries. Either may be None."""
        gathered = []
        for name, combine in (("allowed", operator.mul), ("blocked", operator.add)):
            try:
                parts = [
                    lists.gather(columns.keys[0].role, query_ids, columns.thread_count)
                    for lists in getattr(self, name)
                ]
            except ValueError as error:
                raise prefix_error(error, Parameter(name)) from None
            if len(parts) == 2:  # prepared, and not
                matrices = [convert_to_matrix(part, len(columns.items)) for part in parts]
                parts = [convert_to_lists(combine(*matrices))]
            gathered.append(parts[0] if parts else None)
        return gathered


_NO_RULES = IndexedRules()


class RuleArguments(NamedTuple):
    """The rules of a call, as the caller passed them."""

    allowed: Any = None
    blocked: Any = None
    groups: Any = None
    max_per_group: int | None = None
    boost: Any = None
    popularity_penalty: float = 0
    rules: PreparedRules | None = None

    @property
    def has_unprepared_rules(self) -> bool:
        return not (
            self.allowed is self.blocked is self.groups is self.max_per_group is self.boost is None
            and self.popularity_penalty == 0
        )

    def apply(
        self,
        item_filter: ItemFilter,
        data: InteractionData,
        query_ids: NDArray[Any],
        get_columns: Callable[[], RuleColumns],
    ) -> ItemFilter:
        """Return `item_filter` with these rules, for the queries that have `query_ids`."""
        indexed = _NO_RULES
        if isinstance(self.rules, PreparedRules):
            indexed = self.rules.get_indexed(data, get_columns)
        elif self.rules is not None:
            raise TypeError(
                f"rules must be the result of prepare_rules, got {type(self.rules).__name__}"
            )
        if self.has_unprepared_rules:
            indexed = self.index_rules(indexed, data, get_columns())
        if indexed is _NO_RULES:
            return item_filter
        allowed = blocked = None
        if indexed.allowed or indexed.blocked:
            allowed, blocked = indexed.gather_lists(query_ids, get_columns())
        return ItemFilter(
            item_filter.seen, item_filter.only_seen, allowed, blocked, None, indexed.core
        )

    def index_rules(
        self, base: IndexedRules, data: InteractionData, columns: RuleColumns
    ) -> IndexedRules:
        """Look up the ids of the unprepared rules, and add those rules to `base`."""
        if (self.groups is None) != (self.max_per_group is None):
            raise ParameterError(
                t"pass both {Parameter('groups')} and {Parameter('max_per_group')}, or neither"
            )

        def read(name: str, read_source: Callable[[Any, RuleColumns], Any], default: Any) -> Any:
            source = getattr(self, name)
            try:
                return default if source is None else read_source(source, columns)
            except (TypeError, ValueError) as error:
                raise prefix_error(error, Parameter(name)) from None

        allowed = read("allowed", read_item_set, None)
        if isinstance(allowed, KeyedLists):
            base = base._replace(allowed=(*base.allowed, allowed))
            allowed = None
        blocked = read("blocked", read_item_set, _EMPTY)
        if isinstance(blocked, KeyedLists):
            base = base._replace(blocked=(*base.blocked, blocked))
            blocked = _EMPTY
        grouped_items, groups = read("groups", read_groups, (_EMPTY, _EMPTY))
        boosted_items, boosts = read("boost", read_boosts, (_EMPTY, _EMPTY))
        cap = self.max_per_group
        core = _core.ResolvedRules(
            base=base.core,
            popularity=data.get_popularity_scorer(),
            allowed=allowed,
            blocked=blocked,
            grouped_items=grouped_items,
            groups=groups,
            max_per_group=None if cap is None else check_integer("max_per_group", cap, 1),
            boosted_items=boosted_items,
            boosts=boosts,
            popularity_penalty=check_float("popularity_penalty", self.popularity_penalty),
        )
        return base._replace(core=core)


class PreparedRules:
    """The result of `prepare_rules`: rules whose ids are looked up once, for many calls.

    It keeps a copy of its arguments, and looks them up again after the model has changed, or for
    another model. Threads may share it, and it can be pickled.
    """

    def __init__(self, arguments: RuleArguments) -> None:
        self._arguments = RuleArguments._make(
            copy.deepcopy(list(value) if isinstance(value, _TRANSIENT_TYPES) else value)
            for value in arguments
        )
        #: The popularity depends on the users too.
        self._sides = BOTH_SIDES if arguments.popularity_penalty else (Side.ITEMS,)
        self._token_key = f"rules token {len(self._sides)}"
        #: The model's token when the rules were looked up, and the result.
        self._cache: tuple[object, IndexedRules] = None, _NO_RULES

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self._arguments,)

    def get_keywords(self) -> dict[str, Any]:
        """Return the arguments of `prepare_rules`, by name. They must not be modified."""
        return self._arguments._asdict()

    def get_indexed(
        self, data: InteractionData, get_columns: Callable[[], RuleColumns]
    ) -> IndexedRules:
        """Return the rules in the indices of `data`."""
        token = data.cache.get(self._token_key, self._sides, object)
        cached_token, indexed = self._cache
        if cached_token is not token:
            columns = get_columns()
            columns = columns._replace(keys=columns.keys[-1:])  # users, whatever the queries are
            indexed = self._arguments.index_rules(_NO_RULES, data, columns)
            self._cache = token, indexed
        return indexed
