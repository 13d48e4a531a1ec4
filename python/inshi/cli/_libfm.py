"""`inshi libfm`, which parses libFM's flags: one dash or two, and lists with , or ; between."""

import math
import re
import time
from collections.abc import Callable, Mapping, Sequence

import click

from inshi._utils import check_choice, check_integer
from inshi.jobs import LibfmConfig

_HELP = """Usage: inshi libfm -task r|c -train FILE -test FILE [FLAGS]

  Runs a script that was written for libFM. Files are libFM's text, gzipped or not.

Flags:
  -task r|c          Regression, or classification: a target above 0 is positive.
  -train, -test      The rows to train on, and to predict.
  -method NAME       mcmc (the default), als, sgd, or sgda, which tunes its penalties.
  -validation FILE   Held-out rows, for sgda.
  -dim B,L,K         Bias on, linear weights on, and the number of factors.  [default: 1,1,8]
  -iter N            The number of iterations.  [default: 100]
  -init_stdev S      The standard deviation of the initial factors.  [default: 0.1]
  -regular R         The regularization, for als and sgd: one value; three, for the bias, w and V;
                     or the bias, w for each group, and V for each group.  [default: 0]
  -learn_rate R      The learning rate, for sgd and sgda. Without it, step sizes adapt.
  -meta FILE         A group number for each feature, from 0.
  -seed N            By default, the current time.
  -out FILE          A prediction for each test row; for c, a probability.
  -rlog FILE         A tab-separated row of test metrics for each iteration.
  -save_model FILE   Write the model as text. Not for mcmc.
  -load_model FILE   Start from this text model; with -iter 0, only predict.
  -verbosity N       Accepted, with no effect.
  -help"""

_FLAGS_WITH_VALUES = (
    *("task", "train", "test", "method", "validation", "dim", "iter", "init_stdev", "regular"),
    *("learn_rate", "meta", "seed", "out", "rlog", "save_model", "load_model"),
)
#: Each with its replacement.
_UNSUPPORTED_FLAGS = {
    "relation": "inshi detects shared blocks itself: pass a table to 'inshi fit', or users' and "
    "items' attributes to 'inshi fit --model biased-mf --user-features FILE --item-features FILE'",
    "cache_size": "for text that is larger than memory, use 'inshi fit --stream'",
}
_FLAGS = (*_FLAGS_WITH_VALUES, *_UNSUPPORTED_FLAGS, "verbosity", "help")


@click.command(context_settings={"ignore_unknown_options": True, "help_option_names": []})
@click.argument("arguments", nargs=-1, type=click.UNPROCESSED)
def libfm(arguments: Sequence[str]) -> None:
    flags = _split_flags(arguments)
    if not flags or "help" in flags:
        click.echo(_HELP)
        return
    from inshi.jobs import run_libfm

    run_libfm(_parse_config(flags), click.echo)


def _split_flags(arguments: Sequence[str]) -> dict[str, str]:
    """Return each flag's value by its name. A flag with no value has an empty string."""
    flags: dict[str, str] = {}
    stack = list(reversed(arguments))
    while stack:
        argument = stack.pop()
        name = "help" if argument == "-h" else argument.removeprefix("-").removeprefix("-")
        if name == argument or name not in _FLAGS:
            raise ValueError(f"{argument!r} is not one of libFM's flags; see inshi libfm -help")
        if name in flags:
            raise ValueError(f"-{name} is repeated")
        has_value = bool(stack) and not re.match(r"--?[a-z]", stack[-1])
        if not has_value and name in _FLAGS_WITH_VALUES:
            raise ValueError(f"-{name} requires a value")
        flags[name] = stack.pop() if has_value else ""
    return flags


def _parse_config(flags: Mapping[str, str]) -> LibfmConfig:
    for name, replacement in _UNSUPPORTED_FLAGS.items():
        if name in flags:
            raise ValueError(f"-{name} is not supported: {replacement}")
    method = flags.get("method", "mcmc")
    check_choice("-method", method, ("mcmc", "als", "sgd", "sgda"))
    required_flags = ["task", "train", "test"]
    if method == "sgda":
        required_flags.append("validation")
    for name in required_flags:
        if name not in flags:
            raise ValueError(f"-{name} is required")
    check_choice("-task", flags["task"], ("r", "c"))
    if method == "mcmc" and flags.keys() & {"save_model", "load_model"}:
        raise ValueError(
            "a text model cannot hold mcmc's draws: use another -method, or 'inshi fit'"
        )

    intercept, linear_weights, rank = _parse_numbers(flags, "dim", "1,1,8", int, [3])
    (iteration_count,) = _parse_numbers(flags, "iter", "100", int, [1])
    (initial_stddev,) = _parse_numbers(flags, "init_stdev", "0.1", float, [1])
    (seed,) = _parse_numbers(flags, "seed", str(int(time.time())), int, [1])
    learning_rate = None
    if "learn_rate" in flags:  # libFM also takes three, of which the last is for the factors
        learning_rate = _parse_numbers(flags, "learn_rate", "0.01", float, [1, 3])[-1]
    return LibfmConfig(
        is_classification=flags["task"] == "c",
        method=method,
        has_intercept=intercept > 0,
        has_linear_weights=linear_weights > 0,
        rank=check_integer("-dim", rank, 0),
        iteration_count=check_integer("-iter", iteration_count, 0),
        initial_stddev=initial_stddev,
        regularization=_parse_numbers(flags, "regular", "0", float),
        learning_rate=learning_rate,
        seed=seed % 2**64,
        train_path=flags["train"],
        test_path=flags["test"],
        validation_path=flags["validation"] if method == "sgda" else None,
        groups_path=flags.get("meta"),
        predictions_path=flags.get("out"),
        log_path=flags.get("rlog"),
        save_model_path=flags.get("save_model"),
        load_model_path=flags.get("load_model"),
    )


def _parse_numbers[Number: (int, float)](
    flags: Mapping[str, str],
    name: str,
    default: str,
    parse: Callable[[str], Number],
    allowed_counts: Sequence[int] | None = None,
) -> list[Number]:
    """Parse a flag's value as a list of finite, non-negative numbers."""
    text = flags.get(name, default)
    try:
        values = [parse(part) for part in re.split("[,;]", text.strip("'\"")) if part.strip()]
    except ValueError:
        values = []
    is_count_valid = len(values) in allowed_counts if allowed_counts else len(values) > 0
    if not (is_count_valid and all(0 <= value < math.inf for value in values)):
        raise ValueError(f"-{name} takes numbers such as {default}, not {text!r}")
    return values
