from ._attributes import read_attribute_tables
from ._events import (
    PAIR_ROLES,
    find_role_columns,
    log_roles,
    open_events,
    open_table_for_model,
    read_events,
    read_test_events,
    read_training_events,
    read_update_events,
    select_model_columns,
)
from ._fingerprints import get_fingerprints, select_new_files, set_fingerprints, start_hashing
from ._id_lists import get_context_index, read_baskets, read_user_queries, unescape_ids
from ._input_schema import InputSchema, get_encoder
from ._options import ColumnOptions, ReaderOptions, RuleFiles
from ._recommendations import has_table_suffix, read_recommendations
from ._rules import read_rules
from ._training_set import (
    TrainingSet,
    build_training_schema,
    detect_training_format,
    exceeds_memory_threshold,
    open_training_table,
    read_training_set,
)
from ._unknown_ids import UnknownIdCounter, log_unknown_ids

__all__ = [
    "PAIR_ROLES",
    "ColumnOptions",
    "InputSchema",
    "ReaderOptions",
    "RuleFiles",
    "TrainingSet",
    "UnknownIdCounter",
    "build_training_schema",
    "detect_training_format",
    "exceeds_memory_threshold",
    "find_role_columns",
    "get_context_index",
    "get_encoder",
    "get_fingerprints",
    "has_table_suffix",
    "log_roles",
    "log_unknown_ids",
    "open_events",
    "open_table_for_model",
    "open_training_table",
    "read_attribute_tables",
    "read_baskets",
    "read_events",
    "read_recommendations",
    "read_rules",
    "read_test_events",
    "read_training_events",
    "read_training_set",
    "read_update_events",
    "read_user_queries",
    "select_model_columns",
    "select_new_files",
    "set_fingerprints",
    "start_hashing",
    "unescape_ids",
]
