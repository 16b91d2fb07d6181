"""The manual's tables keep up with the source."""

import re
from pathlib import Path

import pytest

import cutwatch
from cutwatch.bus.kafka import TOPIC_SETTINGS
from cutwatch.model.findings import FindingKind
from cutwatch.model.reasons import Why
from manual import DOCS, section_of

SOURCE = Path(cutwatch.__file__).parent


def first_column(page, heading):
    return sorted(re.findall(r"^\| `(\S+)` \|", section_of(page, heading), re.MULTILINE))


def paths_in(text):
    return set(re.findall(r"`([\w/]+(?:\.py|/))`", text))


@pytest.mark.parametrize("page", ["pipeline.md", "contributing.md"])
def test_every_path_that_a_page_names_exists(page):
    paths = paths_in((DOCS / page).read_text())
    assert paths
    assert [x for x in paths if not ((SOURCE / x).exists() or (DOCS.parent / x).exists())] == []


def test_the_map_of_the_source_has_every_package():
    packages = {f"{file.parent.name}/" for file in SOURCE.glob("*/__init__.py")}
    assert packages - paths_in(section_of("pipeline.md", "The source")) == set()


def test_every_topic_is_listed():
    assert first_column("pipeline.md", "Topics") == sorted(f"cutwatch.{x}" for x in TOPIC_SETTINGS)


@pytest.mark.parametrize(("heading", "codes"), [("Reasons", Why), ("Findings", FindingKind)])
def test_every_code_is_explained_once(heading, codes):
    assert first_column("method.md", heading) == sorted(codes)


def test_the_readme_links_every_page():
    linked = set(re.findall(r"\(docs/(\w+\.md)", (DOCS.parent / "README.md").read_text()))
    assert linked == {page.name for page in DOCS.glob("*.md")}
