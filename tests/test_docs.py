"""The manual's links lead somewhere, as does every page that the code names."""

import re
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md"), *ROOT.glob("ml/weights/*.md")])
SOURCES = (
    *(f"{folder}/**/*.py" for folder in ("benchmarks", "clinic_app", "ml", "tests")),
    *("templates/**/*.html", "deploy/*.yaml", "deploy/*.conf", "Dockerfile", "Makefile", "pyproject.toml"),
)


def prose(page):
    return re.sub(r"```.*?```", "", page.read_text(), flags=re.DOTALL)


def anchors(page):
    headings = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


def links(page):
    for link in re.findall(r"\]\((?!https?:)([^)]+)\)", prose(page)):
        path, _, anchor = link.partition("#")
        yield (page.parent / path).resolve() if path else page, anchor


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_every_link_and_anchor_resolves(page):
    assert [target for target, _ in links(page) if not target.exists()] == []
    assert [(target, anchor) for target, anchor in links(page) if anchor and anchor not in anchors(target)] == []


def test_the_readme_links_to_every_page_of_the_manual():
    linked = {target for target, _ in links(ROOT / "README.md")}
    assert set(ROOT.resolve().glob("docs/**/*.md")) - linked == set()


def test_every_page_that_the_code_names_exists():
    source = "".join(path.read_text() for pattern in SOURCES for path in ROOT.glob(pattern))
    named = set(re.findall(r"docs/[\w/]+\.md", source))
    assert "docs/models.md" in named
    assert {name for name in named if not (ROOT / name).exists()} == set()
