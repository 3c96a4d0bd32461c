"""Checks the chosen ops in worker processes, and sums up the reports that they leave."""

import argparse
import fnmatch
import json
import math
import multiprocessing.connection
import os
import sys
import time
import traceback
import warnings
from collections import Counter
from pathlib import Path

import torch
from opinfo import refusals
from opinfo.cases import FORMS, OPS
from opinfo.checking import VERDICTS, Report, check, claimed_ops

import nn_mlir


def parse_arguments():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help="of OpInfos, with wildcards (default: all)")
    parser.add_argument("--dtypes", default="float32,float64")
    parser.add_argument("--order", type=int, default=1, help="of the highest derivative")
    parser.add_argument("--most", type=int, help="samples of each op (default: all)")
    parser.add_argument("--form", choices=FORMS, default="plain", help="of each sample")
    parser.add_argument("--jobs", type=int, default=1)
    parser.add_argument("--reports", type=Path, default=Path("build/opinfo"), help="a directory")
    parser.add_argument("--resume", action="store_true", help="keep the reports with no failure")
    parser.add_argument("--refusals", action="store_true", help="list why ops are unsupported")
    parser.add_argument("--update-refusals", action="store_true", help="accept the refusals found")
    options = parser.parse_args()
    if options.update_refusals and (options.most or options.form != "plain"):
        parser.error("--update-refusals needs all the samples, in the plain form")
    for pattern in options.names:
        if not fnmatch.filter(OPS, pattern):
            parser.error(f"no OpInfo is named {pattern}")
    return options


def path_of(options, task):
    return options.reports / f"{'.'.join(task)}.{options.form}{options.order}.json"


def save(options, task, report, seconds=0):
    path_of(options, task).write_text(json.dumps({**vars(report), "seconds": seconds}))


def load(options, task):
    path = path_of(options, task)
    return json.loads(path.read_text()) if path.exists() else None


def failure(reason):
    return Report(Counter(failed=1), failures=[reason])


def work(options, tasks, taken):
    warnings.simplefilter("ignore")
    torch.set_num_threads(1)
    nn_mlir.set_threads(1)
    listed = refusals.read()
    while True:
        with taken.get_lock():
            position, taken.value = taken.value, taken.value + 1
        if position >= len(tasks):
            return
        name, dtype = task = tasks[position]
        save(options, task, failure("the process ended while checking it"))
        start = time.process_time()
        try:
            expected = {y for x, y in listed if x == name}
            if options.update_refusals or options.form == "flattened":
                expected = None
            report = check(
                OPS[name],
                getattr(torch, dtype),
                options.order,
                options.most,
                expected,
                options.form,
            )
        except Exception:
            report = failure(traceback.format_exc())
        save(options, task, report, time.process_time() - start)


def run(options, tasks):
    """A worker that crashes is replaced."""
    context = multiprocessing.get_context("fork")
    taken, workers = context.Value("i", 0), []
    while workers or taken.value < len(tasks):
        while len(workers) < options.jobs and taken.value < len(tasks):
            workers.append(context.Process(target=work, args=(options, tasks, taken)))
            workers[-1].start()
        multiprocessing.connection.wait([worker.sentinel for worker in workers])
        workers = [worker for worker in workers if worker.is_alive()]


def print_counts(reports, dtypes):
    print(f"PyTorch {torch.__version__}")
    print("", "", "OpInfos", "samples", *VERDICTS, "differentiated", "left out", sep="\t")
    for source in ("op_db", "extra"):
        for dtype in dtypes:
            chosen = [
                report
                for (name, each), report in reports.items()
                if each == dtype and report["counts"]
                if name.startswith("extra.") == (source == "extra")
            ]
            counts = sum((Counter(report["counts"]) for report in chosen), Counter())
            sums = [sum(report[x] for report in chosen) for x in ("differentiated", "left_out")]
            row = [len(chosen), counts.total(), *(counts[x] for x in VERDICTS), *sums]
            if chosen:
                print(source, dtype, *row, sep="\t")
    print(f"{sum(report['seconds'] for report in reports.values()):.0f} s of processor time")


def main():
    options = parse_arguments()
    # Thousands of programs that run once would crowd the user's cache.
    os.environ["NN_NO_CACHE"] = "1"
    dtypes = options.dtypes.split(",")
    names = [x for x in OPS if any(fnmatch.fnmatch(x, y) for y in options.names or ["*"])]
    tasks = [(name, dtype) for name in names for dtype in dtypes]
    options.reports.mkdir(parents=True, exist_ok=True)

    def is_done(task):
        report = load(options, task) if options.resume else None
        if not report or report["failures"]:
            return False
        return not report["left_out"] or sum(report["counts"].values()) >= (
            options.most or math.inf
        )

    run(options, [task for task in tasks if not is_done(task)])
    reports = {task: load(options, task) for task in tasks}
    for (name, dtype), report in reports.items():
        for reason, count in report["refusals"].items() if options.refusals else ():
            print(f"unsupported: {name} in {dtype}, {count} samples: {reason}")
        for reason in report["failures"][:3]:
            print(f"FAILED: {name} in {dtype} ({len(report['failures'])} in all): {reason[:900]}")
    print_counts(reports, dtypes)
    if options.update_refusals:
        found = {(x, refusals.kind_of(y)) for (x, _), r in reports.items() for y in r["refusals"]}
        refusals.write(found | {pair for pair in refusals.read() if pair[0] not in names})
    unreached = set()
    if not options.names and not options.most and options.form != "dynamic":
        is_flattened = options.form == "flattened"
        claimed = {x for x in claimed_ops() if x.endswith("_backward") == is_flattened}
        unreached = claimed.difference(*(report["reached"] for report in reports.values()))
        print(f"{len(claimed)} ATen ops are claimed; no sample reaches {sorted(unreached)}")
    return int(bool(unreached) or any(report["failures"] for report in reports.values()))


if __name__ == "__main__":
    sys.exit(main())
