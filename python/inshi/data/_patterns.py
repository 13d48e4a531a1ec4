"""The spellings of numbers, dates and missing values. It imports neither NumPy nor Arrow."""

from inshi import _core

NUMBER_PATTERN = r"^[+-]?((\d+\.?\d*|\.\d+)([eE][+-]?\d+)?|(?i:inf|infinity))$"
#: The lowercase strings, such as "na", that are missing values in a column of numbers or times.
NUMERIC_MISSING_TOKENS = tuple(_core.get_numeric_missing_tokens())

DATE_PATTERN = (
    r"(?i)^(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*[., ]+)?"
    r"(?P<first>\d{4}|\d\d?|[a-z]{3,9})(?:st|nd|rd|th)?[-/., ]+"
    r"(?P<middle>\d\d?|[a-z]{3,9})(?:st|nd|rd|th)?[-/., ]+(?P<last>\d{4}|\d\d?)"
    r"(?:(?:T|,? +| at )(?P<hour>\d\d?):(?P<minute>\d\d)"
    r"(?::(?P<second>\d\d)(?:[.,](?P<fraction>\d{1,6})\d*)?)?"
    "[ \u00a0\u202f]?(?P<meridiem>[ap]m)?"
    r" ?(?P<zone>(?:z|utc|gmt)?(?:(?P<zone_hour>[+-]\d\d):?(?P<zone_minute>\d\d)?)?))?$"
)
DATE_ORDERS = ("dmy", "mdy", "ymd")
