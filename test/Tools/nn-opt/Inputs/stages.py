"""Stands in for nn-runner, after passes that must change no result.

stages.py --passes=FLAGS FILE RUNNER-FLAGS...    runs nn-opt with FLAGS first
stages.py --replay FILE RUNNER-FLAGS...          first lowers FILE a pass at a time through text
"""

import difflib
import re
import subprocess
import sys
from pathlib import Path


def opt(text, *flags):
    done = subprocess.run(["nn-opt", *flags], input=text, text=True, capture_output=True)
    if done.returncode:
        sys.exit(f"nn-opt {' '.join(flags)}: {done.stderr[:1000]}")
    return done


def single_passes(pipeline):
    """Each pass of a dumped pipeline, inside the ops that it is nested in."""
    anchors = []
    for word, mark in re.findall(r"([\w.-]*(?:\{[^}]*\})?) ?([(),])", " ".join(pipeline.split())):
        if mark == "(":
            anchors.append(word)
            continue
        if word:
            yield "(".join([*anchors, word]) + ")" * len(anchors)
        if mark == ")":
            anchors.pop()


def lines_of(code):
    """A block's arguments lose their locations in text, and messages may name those."""
    return re.sub(r"<stdin>:\d+:\d+", "", code).split("\n")


def replay(text, pipeline):
    whole = opt(text, pipeline, "--dump-pass-pipeline")
    dumped = whole.stderr[whole.stderr.index("builtin.module(") :]
    at_once = opt(text, f"--pass-pipeline={dumped}").stdout
    for single in single_passes(dumped):
        text = opt(text, f"--pass-pipeline={single}", "--mlir-print-debuginfo").stdout
    for how, found in (("from its dump", at_once), ("by stages", opt(text).stdout)):
        if difference := list(difflib.unified_diff(lines_of(whole.stdout), lines_of(found))):
            sys.exit("\n".join([f"{pipeline} differs {how}:", *difference[:20]]))


mode, path, *flags = sys.argv[1:]
program = Path(path).read_text()
if mode == "--replay":
    is_gpu = "--target=cuda-sim" in flags
    replay(program, "--nn-lower-to-nvvm=format=simulated" if is_gpu else "--nn-lower-to-cpu")
else:
    program = opt(program, *mode.removeprefix("--passes=").split(",")).stdout
sys.exit(subprocess.run(["nn-runner", "-", *flags], input=program, text=True).returncode)
