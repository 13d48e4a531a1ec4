"""Runs the named benchmarks, or all of them."""

import importlib
import sys

import inshi
from harness import THREAD_COUNT, WORK_DIRECTORY

SUITES = (
    "fm_speed",
    "ffm_speed",
    "batch_speed",
    "vw_speed",
    "table_speed",
    "dask_speed",
    "cpp_speed",
    "fm_accuracy",
    "click_accuracy",
    "class_accuracy",
    "table_accuracy",
    "encoding_speed",
    "gibbs_speed",
    "als_speed",
    "serving_speed",
    "rules_speed",
    "onnx_speed",
    "bpr_speed",
    "ranker_speed",
    "item_item",
    "linear_speed",
    "glm_speed",
    "breadth_speed",
    "interface_speed",
    "latency_speed",
    "growth",
    "busy_machine",
    "core_scaling",
    "block_accuracy",
    "ranking_accuracy",
    "basket_accuracy",
    "attribute_accuracy",
    "hybrid_accuracy",
    "hybrid_speed",
    "warm_start",
    "baseline_speed",
)

if __name__ == "__main__":
    if unknown := set(sys.argv[1:]) - set(SUITES):
        sys.exit(f"no benchmark is named {', '.join(unknown)}; there are {', '.join(SUITES)}")
    WORK_DIRECTORY.mkdir(parents=True, exist_ok=True)
    print(f"inshi with {inshi.simd_level()}, on {THREAD_COUNT} threads")
    for suite in sys.argv[1:] or SUITES:
        importlib.import_module(suite).main()
