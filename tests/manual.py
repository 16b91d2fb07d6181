"""The docs' Python examples, so that tests can run them as they stand."""

import re
from pathlib import Path

DOCS = Path(__file__).parents[1] / "docs"


def run_example(page, containing, **names):
    """Run the page's one example that has this text in it. Returns the names that it set."""
    blocks = re.findall(r"```python\n(.*?)```", (DOCS / page).read_text(), re.DOTALL)
    [code] = [block for block in blocks if containing in block]
    exec(compile(code, page, "exec"), names)
    return names


def section_of(page, heading):
    """The text under a second-level heading."""
    return (DOCS / page).read_text().partition(f"\n## {heading}\n")[2].partition("\n## ")[0]
