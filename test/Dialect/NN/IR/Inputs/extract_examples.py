"""Prints the examples of the op reference. Fails if one of its ops is in none."""

import re
import sys
from pathlib import Path

page = Path(sys.argv[1]).read_text(encoding="utf-8")
program = "\n".join(re.findall(r"(?s)```mlir\n(.*?)```", page))
documented = set(re.findall(r"(?m)^### `(nn\.\w+)`", page))
used = set(re.findall(r"\bnn\.\w+", program))
if not used or documented != used:
    sys.exit(f"ops with no section or no example: {sorted(documented ^ used)}")
print(program)
