"""Runs a Rowcast bundle's `map` and `reduce` on Spark, and writes the reducers' output to one local file."""

import argparse
import atexit
import itertools
import os
import subprocess
import tempfile
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import unquote

from pyspark import SparkFiles
from pyspark.sql import SparkSession

LARGER_THAN_ANY_FILE = str(1 << 42)

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--node", required=True)
parser.add_argument("--output", required=True)
parser.add_argument("--ship", action="append", required=True)
parser.add_argument("--variable", action="append", default=[])
parser.add_argument("--split", action="store_true")
parser.add_argument("--reducers", type=int)
parser.add_argument("inputs", nargs="+")
options = parser.parse_args()

# These reach the executors inside the tasks, so that no command line, setting or file shows them.
variables = {name: os.environ[name] for name in options.variable}


def feed(pipe, lines):
    try:
        with pipe:
            pipe.writelines(lines)
    except BrokenPipeError:
        pass  # The job's own message says why it stopped.


def run(verb, lines, **environment):
    """Pipes bytes through the job. RDD.pipe would decode them, and so change invalid UTF-8."""
    with tempfile.TemporaryFile() as messages, ThreadPoolExecutor(1) as feeder:
        with subprocess.Popen(
            [options.node, SparkFiles.get("job.mjs"), verb],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=messages,
            env={**os.environ, **variables, **environment},
        ) as job:
            fed = feeder.submit(feed, job.stdin, lines)
            yield from job.stdout
            fed.result()
        if job.returncode != 0:
            messages.seek(0)
            raise RuntimeError(f"{verb} ended with status {job.returncode}: {messages.read().decode(errors='replace')}")


def map_partition(rows):
    for (file, start), part in itertools.groupby(rows, lambda row: row[:2]):
        lines = (row[2] + b"\n" for row in part)
        yield from run("map", lines, mapreduce_map_input_file=unquote(file), mapreduce_map_input_start=str(start))


spark = SparkSession.builder.getOrCreate()
atexit.register(spark.stop)
for path in options.ship:
    spark.sparkContext.addFile(path)
if not options.split:
    spark.conf.set("spark.sql.files.maxPartitionBytes", LARGER_THAN_ANY_FILE)
    spark.conf.set("spark.sql.files.openCostInBytes", LARGER_THAN_ANY_FILE)

text = spark.read.text(options.inputs, lineSep="\n", recursiveFileLookup=True)
rows = text.selectExpr("input_file_name()", "input_file_block_start()", "CAST(value AS BINARY)").rdd
reduced = (
    rows.mapPartitions(map_partition)
    .keyBy(lambda line: line.partition(b"\t")[0])
    .partitionBy(options.reducers or spark.sparkContext.defaultParallelism)
    .mapPartitions(lambda pairs: run("reduce", (line for _, line in pairs)))
)
with open(options.output, "wb") as output:
    output.writelines(reduced.toLocalIterator(prefetchPartitions=True))
