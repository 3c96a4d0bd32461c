"""Checks that the Markdown pages under a directory link only to files and headings that exist,
and that its README links to every page of docs/."""

import re
import sys
from pathlib import Path

FENCED = re.compile(r"^```.*?^```", re.MULTILINE | re.DOTALL)
LINK = re.compile(r"\]\((?!https?:)([^)#\s]*)(?:#([^)\s]+))?\)")
HEADING = re.compile(r"^#+ (.+)", re.MULTILINE)


def prose(page):
    return FENCED.sub("", page.read_text())


def anchors(page):
    """As GitHub makes them."""
    titles = HEADING.findall(prose(page))
    return {re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles}


def links(page):
    for path, anchor in LINK.findall(prose(page)):
        yield (page.parent / path).resolve() if path else page, anchor, path


def find_faults(root):
    readme, manual = root / "README.md", sorted(root.glob("docs/**/*.md"))
    for page in [*root.glob("*.md"), *manual, *root.glob("test/*/README.md")]:
        for target, anchor, path in links(page):
            if not target.exists():
                yield f"{page.name}: there is no {path}"
            elif anchor and anchor not in anchors(target):
                yield f"{page.name}: {target.name} has no heading #{anchor}"
    listed = {target for target, _, _ in links(readme)}
    yield from (f"README.md does not list {page.name}" for page in manual if page not in listed)


sys.exit("\n".join(find_faults(Path(sys.argv[1]).resolve())) or None)
