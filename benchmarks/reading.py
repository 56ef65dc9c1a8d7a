"""Time and peak memory of read_table beside pandas.read_csv, on clean CSV files.

python benchmarks/reading.py [--megabytes 100]
"""

import argparse
import multiprocessing
import re
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd

from boostlab.tables import read_table

READERS = {"read_table": read_table, "read_csv": pd.read_csv}


def tables(rows=20_000):
    rng = np.random.default_rng(0)
    floats = pd.DataFrame(rng.normal(size=(rows, 10))).add_prefix("x")
    mixed = floats.iloc[:, :5].mask(rng.random((rows, 5)) < 0.01).round(4)
    yield "full-precision floats", floats
    yield "short floats", (50 + 10 * floats).round(2)
    yield "integers", (1000 * floats).astype(int)
    yield (
        "floats, blanks, text, dates",
        mixed.assign(
            count=rng.integers(1000, size=rows),
            site=rng.choice(["north", "south", "east, upper"], rows),
            time=pd.date_range("2024-01-01", periods=rows, freq="min"),
        ),
    )


def write(table, path, megabytes):
    block = table.to_csv(index=False, header=False).encode()
    with path.open("wb") as file:
        file.write(table[:0].to_csv(index=False).encode())
        while file.tell() < megabytes * 1e6:
            file.write(block)


def measure(reader, path):
    """Seconds, CPU seconds, and the whole process's peak memory in MB where Linux reports it."""
    start, cpu = time.perf_counter(), time.process_time()
    READERS[reader](path)
    seconds, cpu = time.perf_counter() - start, time.process_time() - cpu
    status = Path("/proc/self/status")
    peak = int(re.search(r"VmHWM:\s*(\d+)", status.read_text())[1]) / 1e3 if status.exists() else np.nan
    return seconds, cpu, peak


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--megabytes", type=float, default=100)
    parser.add_argument("--repeats", type=int, default=7)
    args = parser.parse_args()
    print("| Columns | read_table | read_csv | Ratio | Ratio of CPU time | Peak memory (read_csv) |")
    print("|---|---|---|---|---|---|")
    fresh = multiprocessing.get_context("spawn").Pool(1, maxtasksperchild=1)
    with fresh, tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "table.csv")
        for label, table in tables():
            write(table, path, args.megabytes)
            runs = np.array([[fresh.apply(measure, (name, path)) for name in READERS] for _ in range(args.repeats)])
            ours, theirs = runs.min(axis=0)  # other work only ever adds time
            times = f"{ours[0]:.2f} s | {theirs[0]:.2f} s | {ours[0] / theirs[0]:.2f} | {ours[1] / theirs[1]:.2f}"
            print(f"| {label} | {times} | {ours[2]:.0f} MB ({theirs[2]:.0f}) |")


if __name__ == "__main__":
    main()
