from ._affinity import restore_cpu_affinity
from ._errors import Parameter, ParameterError
from ._html import MAX_HTML_ROWS, format_html
from ._locking import UndoLog, copy_on_write, copy_shallow, get_undo_log, read_locked, write_locked
from ._progress import is_verbose, track_epochs
from ._tables import format_cell, format_records, format_table
from ._threads import resolve_thread_count, run_in_team, with_thread_team
from ._types import FilePath
from ._validation import MAX_INT, check_choice, check_float, check_float_or_auto, check_integer

__all__ = [
    "MAX_HTML_ROWS",
    "MAX_INT",
    "FilePath",
    "Parameter",
    "ParameterError",
    "UndoLog",
    "check_choice",
    "check_float",
    "check_float_or_auto",
    "check_integer",
    "copy_on_write",
    "copy_shallow",
    "format_cell",
    "format_html",
    "format_records",
    "format_table",
    "get_undo_log",
    "is_verbose",
    "read_locked",
    "resolve_thread_count",
    "restore_cpu_affinity",
    "run_in_team",
    "track_epochs",
    "with_thread_team",
    "write_locked",
]
