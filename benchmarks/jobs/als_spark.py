"""Spark MLlib's ALS in local mode, from Parquet files to factors. Each run has its own options."""

import os

from job import measure_best_seconds, read_options, report_metrics
from pyspark.ml.evaluation import RegressionEvaluator
from pyspark.ml.recommendation import ALS
from pyspark.sql import SparkSession, functions

options = read_options()
os.environ["SPARK_LOCAL_IP"] = "127.0.0.1"
settings = {
    "spark.driver.host": "127.0.0.1",
    "spark.driver.memory": "12g",
    "spark.ui.enabled": False,
    "spark.ui.showConsoleProgress": False,
    "spark.sql.shuffle.partitions": options.threads,
    "spark.log.level": "ERROR",
}
spark = SparkSession.builder.master(f"local[{options.threads}]").config(map=settings).getOrCreate()
train, test = (spark.read.parquet(f"ratings.{part}") for part in ("train", "test"))
# Spark's ALS has no intercept, and is more accurate on centered ratings.
centered = functions.col("rating") - train.agg(functions.mean("rating")).first()[0]
train, test = (part.withColumn("rating", centered) for part in (train, test))


def run_als(**parameters: float) -> dict[str, float]:
    blocks = {"numUserBlocks": options.threads, "numItemBlocks": options.threads}
    als = ALS(rank=options.rank, seed=0, coldStartStrategy="drop", **blocks | parameters)
    models = []
    seconds = measure_best_seconds(lambda: models.append(als.fit(train)), 1)
    rmse = RegressionEvaluator(labelCol="rating").evaluate(models[0].transform(test))
    return {"seconds": seconds, "rmse": rmse}


run_als(maxIter=2)  # Warms up the JVM's compiler.
report_metrics(runs=[run_als(**parameters) for parameters in options.runs])
