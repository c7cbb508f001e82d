"""The manual keeps up with the product. `python -m tests.test_docs` rewrites docs/commands.md."""

import argparse
import re
from pathlib import Path

import pytest

from rapid_core.cli.arguments import COMMANDS
from tests.runs.shop import Shop
from tests.support.person import approve

TOP = Path(__file__).parents[1]
PAGES = sorted([*TOP.glob("*.md"), *TOP.glob("docs/*.md")])
REFERENCE = TOP / "docs/commands.md"


def commands_page():
    sections = [REFERENCE.read_text().partition("\n## ")[0]]
    for name, (_, summary, options, _) in COMMANDS.items():
        parser = argparse.ArgumentParser(prog=name, add_help=False)
        for option, settings in options:
            parser.add_argument(option, **settings)
        rows = [f"| `{spelling(action)}` | {action.help} |" for action in parser._actions]
        table = "\n".join(["| Argument | Meaning |", "|---|---|", *rows]) + "\n" if rows else ""
        sections += filter(
            None, [f"## rapid {name}\n", f"{summary[0].upper()}{summary[1:]}.\n", table]
        )
    return "\n".join(sections)


def spelling(action):
    value = "\\|".join(action.choices) if action.choices else action.metavar or action.dest.upper()
    return " ".join(
        [*filter(None, [", ".join(action.option_strings)]), *([value] if action.nargs != 0 else [])]
    )


def test_the_command_reference_is_current():
    assert REFERENCE.read_text() == commands_page()


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    prose = re.sub(r"(?s)```.*?```|`[^`\n]*`", "", page.read_text())
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose):
        file = page.parent / target if target else page
        assert file.exists(), target
        if anchor:
            titles = re.findall(r"(?m)^#+ (.+)", file.read_text())
            assert anchor in [re.sub(r"[^\w -]", "", t).lower().replace(" ", "-") for t in titles]


def test_the_readme_lists_every_page():
    readme = (TOP / "README.md").read_text()
    assert [page.name for page in TOP.glob("docs/*.md") if f"docs/{page.name}" not in readme] == []


def test_the_tutorial_works_as_written(folder):
    shell = folder
    for block in re.findall(r"(?s)```sh\n(.*?)```", (TOP / "docs/tutorial.md").read_text()):
        if block.startswith("rapid approve"):
            approve(shell)
            continue
        result = shell.run("sh", "-ec", block)
        assert (result.code != 0) == ("# fails" in block), f"{block}\n{result.text}"
        shell = Shop(folder.root / "greeter", folder.env)
    assert "Verified" in result.out
    assert shell.status["run"]["verdict"] == "PASS"


if __name__ == "__main__":
    REFERENCE.write_text(commands_page())
