from ._automatic import (
    choose_column_features,
    choose_linear_features,
    is_numeric_column,
    is_timestamp_column,
    is_unique_id_column,
)
from ._batches import (
    CountValues,
    ReservoirSampler,
    count_values,
    get_sample_size,
    merge_value_counts,
    reject_event_features,
)
from ._calendar import Calendar
from ._categorical import CategoricalFeature, MultiHot, OneHot, ValueCounts
from ._encoded import EncodedFrame
from ._encoder import Encoder
from ._entries import EntryBlock, assemble_rows
from ._events import EventFeature, History, LastItem, compute_basket_end_times, read_event_times
from ._feature import Feature
from ._formatting import FEATURE_DEFAULTS, format_feature_call, format_feature_line
from ._missing_tokens import MISSING_TOKENS
from ._numeric import Bins, Numeric
from ._text import Text
from ._unknown_counts import UnknownCount, merge_unknown_counts
from ._vocabulary import IdVocabulary

__all__ = [
    "FEATURE_DEFAULTS",
    "MISSING_TOKENS",
    "Bins",
    "Calendar",
    "CategoricalFeature",
    "CountValues",
    "EncodedFrame",
    "Encoder",
    "EntryBlock",
    "EventFeature",
    "Feature",
    "History",
    "IdVocabulary",
    "LastItem",
    "MultiHot",
    "Numeric",
    "OneHot",
    "ReservoirSampler",
    "Text",
    "UnknownCount",
    "ValueCounts",
    "assemble_rows",
    "choose_column_features",
    "choose_linear_features",
    "compute_basket_end_times",
    "count_values",
    "format_feature_call",
    "format_feature_line",
    "get_sample_size",
    "is_numeric_column",
    "is_timestamp_column",
    "is_unique_id_column",
    "merge_unknown_counts",
    "merge_value_counts",
    "read_event_times",
    "reject_event_features",
]
