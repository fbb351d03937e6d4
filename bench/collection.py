"""Throughput and memory of `jetview batch`, on one core, on all cores and on a loopback cluster.

    python bench/collection.py FOLDER [--build]

FOLDER holds one or more captures, which are linked into a collection. Prints JSON. Times include
the command's start and its workers' imports, but not the start of the cluster.
"""

import argparse
import json
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path
from statistics import fmean

import psutil
from distributed import LocalCluster

import jetview as jv
from jetview.collection.results import read_rows
from jetview.threads import thread_count
from jetview.views.loading import is_capture

SAMPLING_SECONDS = 0.1


def linked(captures, folder, count):
    folder.mkdir()
    for number in range(count):
        capture = captures[number % len(captures)]
        (folder / f"object{number}{capture.suffix}").symlink_to(capture)
    return folder


def resident_bytes(process):
    with suppress(psutil.NoSuchProcess):
        return process.memory_info().rss
    return 0


def measure(collection, output, *options):
    """Memory is that of the command and its own workers, and so leaves out a cluster's."""
    line = [sys.executable, "-m", "jetview", "batch", collection, "-o", output, *options]
    started, total, own = time.perf_counter(), 0, 0
    with psutil.Popen(list(map(str, line)), stdout=subprocess.DEVNULL) as run:
        while run.poll() is None:
            with suppress(psutil.NoSuchProcess):
                sizes = [resident_bytes(process) for process in (run, *run.children())]
                total, own = max(total, sum(sizes)), max(own, sizes[0])
            time.sleep(SAMPLING_SECONDS)
    seconds = time.perf_counter() - started
    if run.returncode:
        sys.exit(f"jetview batch ended with {run.returncode}")
    objects = len(list(collection.iterdir()))
    return {
        "objects": objects,
        "seconds": round(seconds, 2),
        "objects_per_hour": round(3600 * objects / seconds),
        "peak_mb": round(total / 1e6),
        "peak_mb_without_workers": round(own / 1e6),
    }


def describe(output, build):
    """Sizes, and the quality that the times were paid for."""
    rows = list(read_rows(output))
    written = sum(path.stat().st_size for path in output.glob("results.*"))
    wanted = {"bytes_per_model": "bytes", "psnr": "psnr"} if build else {"mean_error": "mean"}
    facts = {"result_bytes_per_object": round(written / len(rows))}
    for name, key in ({"views_per_object": "views"} | wanted).items():
        values = [row[key] for row in rows if row[key] is not None]
        facts[name] = round(fmean(values), 4) if values else None
    return facts


def benchmark(captures, scratch, objects, build):
    cores, job = thread_count(), ["--build"] if build else []
    many = linked(captures, scratch / "many", objects)
    few = linked(captures, scratch / "few", max(1, objects // 4))
    # Fills the kernels' cache and the system's file cache, so that the first run is not the slowest.
    measure(linked(captures, scratch / "warm", len(captures)), scratch / "warmed", *job)
    runs = {
        "one_core": measure(many, scratch / "one", *job, "--threads", 1),
        "all_cores": measure(many, scratch / "all", *job),
        "all_cores_fewer_objects": measure(few, scratch / "fewer", *job),
        "rerun": measure(many, scratch / "all", *job),
    }
    with LocalCluster(
        n_workers=cores, threads_per_worker=1, host="127.0.0.1", dashboard_address="127.0.0.1:0"
    ) as cluster:
        address = cluster.scheduler_address
        runs["dask"] = measure(many, scratch / "dask", *job, "--scheduler", address)
    one, every, dask = (runs[name]["seconds"] for name in ("one_core", "all_cores", "dask"))
    return {
        "job": "build" if build else "evaluate",
        "cores": cores,
        **runs,
        "speedup_over_one_core": round(one / every, 2),
        "dask_share_of_local_throughput": round(every / dask, 2),
        **describe(scratch / "all", build),
        "system": jv.system_info(),
    }


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("folder", type=Path)
    parser.add_argument("--build", action="store_true", help="build models instead of evaluating")
    parser.add_argument("--objects", type=int, default=40, help="default: %(default)s")
    options = parser.parse_args()
    folder = options.folder.resolve()
    captures = [folder] if is_capture(folder) else sorted(filter(is_capture, folder.iterdir()))
    if not captures:
        parser.error(f"{folder} holds no captures")
    with tempfile.TemporaryDirectory() as scratch:
        result = benchmark(captures, Path(scratch), options.objects, options.build)
    print(json.dumps(result, indent=2))


if __name__ == "__main__":
    main()
