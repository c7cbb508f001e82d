"""docs/rules.md is generated. Rewrite it with `python -m tests.specs.test_rules_page`."""

from pathlib import Path

from rapid_core.specs.rules import RULES

PAGE = Path(__file__).resolve().parents[2] / "docs/rules.md"
TEMPLATE = """\
<!-- Generated from rapid_core/specs/rules.py by `python -m tests.specs.test_rules_page`. -->
# Spec rules

An error makes an item invalid. So does a warning, under `--strict` and in the spec gate. A note
(`info`) never does. [Specs](specs.md) covers the command and its settings.

## Rules that only Rapid enforces

OpenSpec passes all of these, even under `--strict`. An error here becomes a warning where it may
be meant, or where it is already in an approved spec. Each can be turned off in `rapid.toml`.

{own}

## Rules shared with OpenSpec

These fail an item in OpenSpec 1.13.2 too, and cannot be turned off.

{shared}
"""


def render():
    def table(own):
        rules = (rule for rule in RULES.values() if rule.is_own == own)
        rows = (f"| `{rule.code}` | {rule.level.lower()} | {rule.summary} |" for rule in rules)
        return "\n".join(["| Code | Level | Reported when |", "|---|---|---|", *rows])

    return TEMPLATE.format(own=table(True), shared=table(False))


def test_the_page_lists_todays_rules():
    assert PAGE.read_text(encoding="utf-8") == render()


if __name__ == "__main__":
    PAGE.write_text(render(), encoding="utf-8")
