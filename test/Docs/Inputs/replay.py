"""Follows a Markdown page in the current directory, as its reader would.

An `mlir` or `python` block is saved under the file name in its first comment. In a `console` block
each `$ command` is run, and must print the lines after it, where `...` matches anything.
It must fail if and only if they hold an error.
"""

import doctest
import os
import re
import subprocess
import sys
from pathlib import Path

BLOCK = re.compile(r"^```(\w+)\n(.*?)^```", re.MULTILINE | re.DOTALL)
COMMAND = re.compile(r"^\$ ((?:.*\\\n)*.*)\n((?:(?!\$ ).*\n)*)", re.MULTILINE)
FLAGS = doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE


def replay(command, expected):
    result = subprocess.run(
        command, shell=True, text=True, stdout=subprocess.PIPE, stderr=subprocess.STDOUT
    )
    checker = doctest.OutputChecker()
    if not checker.check_output(expected, result.stdout, FLAGS):
        example = doctest.Example(command, expected)
        sys.exit(f"$ {command}\n{checker.output_difference(example, result.stdout, FLAGS)}")
    if result.returncode != int("error:" in expected):
        sys.exit(f"$ {command}\nexited with {result.returncode}")


os.environ["PATH"] = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
commands = 0
for language, text in BLOCK.findall(Path(sys.argv[1]).read_text()):
    if language in ("mlir", "python"):
        Path(text.split()[1]).write_text(text)
    elif language == "console":
        for command, expected in COMMAND.findall(text):
            replay(command, expected)
            commands += 1
assert commands, "the page has no commands"
