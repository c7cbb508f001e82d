"""One project for each way to break a rule: its files, its findings, and whether a fix cures it."""

from typing import NamedTuple

from tests.specs.harness import DELTA, FOLDER, MAIN, META, OTHER, TASKS, change
from tests.support.spec_text import (
    ADDED,
    ALPHA,
    BETA,
    GAMMA,
    METADATA,
    MODIFIED,
    PURPOSE,
    REMOVED,
    RENAMED,
    SPEC,
    removal,
    rename,
    requirement,
    scenario,
    spec,
)


class Case(NamedTuple):
    files: dict[str, str]
    findings: tuple[str, ...]
    is_fixable: bool


def broken(files, *findings):
    return Case(files, findings, is_fixable=False)


def fixable(files, *findings):
    return Case(files, findings, is_fixable=True)


def edited(old, new):
    assert old in SPEC
    return {MAIN: SPEC.replace(old, new, 1)}


def with_tasks(text):
    return change(ADD, {TASKS: text})


ADD = ADDED + GAMMA
BARE = "### Requirement: Gamma\nIt SHALL work.\n"
SKIP = METADATA + "skip_specs: true\n"
REMOVE_ALL = REMOVED + removal("Alpha") + removal("Beta")
RETIRE = {META: METADATA + "retire_capabilities: true\n"}
TWO_DUTIES = {MAIN: spec(requirement("Beta", text="It SHALL list orders. It MUST encrypt logs."))}
LISTED = "It SHALL:\n- list orders\n- encrypt logs"
LISTED_DUTIES = {MAIN: spec(requirement("Beta", text=LISTED))}
NEW = {MAIN: None}

SHARED = {
    "purpose under another title": fixable(
        edited("## Purpose", "## Overview"), "E missing-purpose: ## Overview"
    ),
    "empty purpose": broken(edited(PURPOSE, "## Purpose\n"), "E missing-purpose: ## Purpose"),
    "short purpose": broken(edited(PURPOSE, "## Purpose\nOrders.\n"), "W short-purpose: Orders."),
    "unwritten purpose": broken(
        edited(PURPOSE, "## Purpose\n\nTODO: say\n"), "W placeholder-purpose: TODO: say"
    ),
    "requirements under another title": fixable(
        edited("## Requirements", "## Rules"), "E missing-requirements: ## Rules"
    ),
    "no requirement": broken({MAIN: spec()}, "E missing-requirements: ## Requirements"),
    "delta in a spec": broken(
        {MAIN: SPEC + ADD},
        "E delta-in-spec: ## ADDED Requirements",
        "E requirement-outside-section: Gamma",
    ),
    "repeated name": broken({MAIN: SPEC + requirement("Beta ##")}, "E duplicate-requirement: Beta"),
    "divider in a spec": fixable({MAIN: SPEC + "### Notes\n"}, "E missing-scenario: ### Notes"),
    "long text": broken(
        edited("handle Beta", "go on" * 101), "I long-requirement: ### Requirement: Beta"
    ),
    "no text": broken(change(ADDED + requirement("Go", text="")), "E missing-statement: Go"),
    "weak verb": fixable(change(ADD.replace("SHALL", "should")), "W missing-keyword: Gamma"),
    "no scenario": fixable(change(ADDED + BARE), "E missing-scenario: Gamma"),
    "no steps": fixable(change(f"{ADDED}{BARE}#### Scenario: A"), "E missing-scenario: Gamma"),
    "scenario too high": fixable(
        change(ADD.replace("#### ", "### ")),
        "E missing-scenario: Gamma",
        "I stray-heading: ### Scenario: Basic",
    ),
    "change in a change": broken({f"{FOLDER}/inner/proposal.md": ""}, "E nested-change: "),
    "delta beside the folders": broken(
        change(None, {f"{FOLDER}/specs/orders.md": ADD}),
        "E misplaced-delta: ## ADDED Requirements",
    ),
    "no section": broken(change("# Orders\n"), "E missing-delta-section: # Orders"),
    "no entry": broken(change(ADDED), "E empty-delta: ## ADDED Requirements"),
    "no delta": fixable(change(None, {META: METADATA}), "E no-deltas: "),
    "half a rename": broken(
        change(f"{ADD}{RENAMED}- FROM: `### Requirement: Beta`"), "E incomplete-rename: Beta"
    ),
    "old name modified": fixable(
        change(RENAMED + rename("Beta", "Zeta") + MODIFIED + BETA),
        "E conflicting-operations: Beta",
    ),
    "scenario left out": fixable(
        change(MODIFIED + requirement("Alpha")), "E dropped-scenario: Alpha"
    ),
    "scenario left out after a rename": fixable(
        change(
            RENAMED
            + rename("Alpha", "Zeta")
            + MODIFIED
            + ALPHA.replace("Edge", "Rim").replace(": Alpha", ": Zeta")
        ),
        "E dropped-scenario: Zeta",
    ),
    "requirement above the sections": broken(
        change(BETA + ADD), "W requirement-outside-delta: Beta"
    ),
    "yes is not true": broken(
        change(ADD, {META: METADATA + "skip_specs: yes"}), "E invalid-metadata: skip_specs: yes"
    ),
    "skipped and present": fixable(
        change(ADD, {META: SKIP}), "E skip-specs-with-deltas: skip_specs: true"
    ),
    "skipped": broken(change(None, {META: SKIP}), "I specs-skipped: skip_specs: true"),
    "no box": fixable(with_tasks("# Tasks\n- Build\n"), "W no-checkboxes: - Build"),
    "wrong group": fixable(with_tasks("## 1. A\n- [ ] 2.1 B\n"), "W task-group-mismatch: 2.1"),
    "repeated id": broken(
        with_tasks("## 1. A\n- [ ] 1.1 B\n- [x] 1.1 C\n"), "W duplicate-task-id: 1.1"
    ),
    "oversized": broken(change(ADD + " " * 5 * 2**20), "E unreadable-file: "),
}

OWN = {
    "misspelt modified": fixable(
        change(MODIFIED + ALPHA.replace(": Alpha", ": Alpah")), "E unknown-requirement: Alpah"
    ),
    "unknown rename": broken(change(RENAMED + rename("Nope", "Z")), "E unknown-requirement: Nope"),
    "removed in another case": fixable(
        change(REMOVED + removal("beta")), "E unknown-requirement: beta"
    ),
    "misspelt removal": fixable(change(REMOVED + removal("Bta")), "E unknown-removal: Bta"),
    "unknown removal": broken(change(REMOVED + removal("Gone")), "W unknown-removal: Gone"),
    "added twice": broken(change(ADDED + requirement("Beta", "New")), "E name-taken: Beta"),
    "renamed onto another": broken(
        change(RENAMED + rename("Beta", "alpha")), "E name-taken: alpha"
    ),
    "modified without a spec": broken(change(MODIFIED + BETA, NEW), "E missing-spec: Beta"),
    "removed without a spec": broken(change(REMOVED + removal("B"), NEW), "E missing-spec: B"),
    "spec with a delta heading": broken(
        change(ADD, {MAIN: SPEC + REMOVED}), "E broken-spec: ## ADDED Requirements"
    ),
    "spec with no scenario": broken(
        change(ADD, {MAIN: SPEC + BARE.replace("Gamma", "Old")}),
        "E broken-spec: ## ADDED Requirements",
    ),
    "divider after a block": fixable(change(ADD + "### Notes\n"), "E broken-merge: ### Notes"),
    "last requirement": fixable(change(REMOVE_ALL, {META: METADATA}), "E last-requirement: Beta"),
    "retired with notes": broken(
        change(REMOVE_ALL, {**RETIRE, MAIN: SPEC + "## Notes\n"}), "E last-requirement: Beta"
    ),
    "commented removal": broken(
        change(f"{ADD}<!--\n{REMOVED}{removal('Beta')}-->\n"),
        "E commented-out: ## REMOVED Requirements",
    ),
    "commented requirement in a spec": broken(
        {MAIN: spec(ALPHA, f"<!--\n{BETA}-->\n")}, "W commented-out: ### Requirement: Beta"
    ),
    "open fence": fixable(
        change(f"{ADD}```json\n{{}}\n\n{requirement('Zeta')}"), "E unclosed-fence: ```json"
    ),
    "fence closed by the next": fixable(
        change(f"{ADD}```json\n{{}}\n\n{requirement('Zeta')}```sh\nls\n```\n"),
        "W unclosed-fence: ```json",
    ),
    "added behind the spec's open fence": broken(
        change(ADD, {MAIN: SPEC + "```\n"}), "E unclosed-fence: Gamma"
    ),
    "removed with what the spec's open fence hides": broken(
        change(REMOVED + removal("Beta"), {MAIN: f"{SPEC}```\n{GAMMA}"}), "W unclosed-fence: Beta"
    ),
    "heading without a colon": fixable(
        change(ADD.replace("Requirement:", "Requirement") + requirement("Z")),
        "E misspelt-requirement: ### Requirement Gamma",
    ),
    "section at the wrong level": broken(
        change(f"{ADD}{REMOVED}### ADDED Requirements\n{requirement('Z')}"),
        "E misspelt-section: ### ADDED Requirements",
        "W unknown-removal: Z",
    ),
    "open fence in a spec": fixable({MAIN: spec(ALPHA, "~~~\n", BETA)}, "W unclosed-fence: ~~~"),
    **{
        f"section {title}": fixable(
            change(f"{ADD}{title}\n- ### Requirement: Beta\n"), f"E misspelt-section: {title}"
        )
        for title in (
            "## REMOVD Requirements",
            "## REMOVED Requirement",
            "## REMOVED  Requirements",
            "## REMOVED",
            "##REMOVED Requirements",
            "## Deleted Requirements",
        )
    },
    **{
        f"heading {start} {place}": fixable(
            change(f"{ADDED}{before}{GAMMA.replace('### Requirement: ', start)}{after}"),
            f"E misspelt-requirement: {start.strip(' ')}{' ' * start.endswith(' ')}Gamma",
        )
        for start in (
            "### Requirment: ",
            "### Requirement：",
            "#### Requirement: ",
            " ### Requirement: ",
        )
        for place, before, after in [
            ("first", "", requirement("Z")),
            ("last", requirement("Z"), ""),
        ]
    },
    "unlabelled first heading": fixable(
        change(ADD.replace("Requirement: ", "") + requirement("Z")),
        "E misspelt-requirement: ### Gamma",
    ),
    **{
        f"removal {line}": fixable(change(f"{ADD}{REMOVED}{line}\n"), f"E ignored-entry: {line}")
        for line in ("- Beta", "- Requirement: Beta", "* `### requirement: Beta`", "### Beta")
    },
    **{
        f"removal {line}": fixable(change(f"{ADD}{REMOVED}{line}\n"), f"W ignored-entry: {line}")
        for line in ("- **Beta** - unused", "- `Beta` (unused)", "1. Beta: unused", "| Beta | x |")
    },
    **{
        f"removal under {title}": broken(
            change(f"{ADD}{title}\n{line}\n"), f"W ignored-entry: {line}"
        )
        for title, line in [
            ("## Removed", "- Beta"),
            ("## Now obsolete", "- ### Requirement: Beta"),
        ]
    },
    "rename outside its section": broken(
        change(f"{ADD}## Names\nFROM: ### Requirement: Beta\nTO: ### Requirement: Z\n"),
        "W ignored-entry: FROM: ### Requirement: Beta",
    ),
    "requirement in bold": fixable(
        change(ADD + requirement("Z").replace("### Requirement: Z", "**Requirement: Z**")),
        "W misspelt-requirement: **Requirement: Z**",
    ),
    "requirement as a section": fixable(
        change(ADD + requirement("Z")[1:]), "E misspelt-requirement: ## Requirement: Z"
    ),
    "heading before the scenarios": fixable(
        change(ADDED + requirement("Z", text="It SHALL go.\n# Examples")),
        "E broken-merge: ### Requirement: Z",
    ),
    **{
        f"delta at {name}": fixable(
            change(ADD, {f"{FOLDER}/{name}": ADD}), "W ignored-file: ## ADDED Requirements"
        )
        for name in ("spec.md", "spec/users/spec.md", "specs/users/spec.markdown")
    },
    **{
        f"steps replaced by {text}": fixable(
            change(f"{MODIFIED}{requirement('Alpha')}#### Scenario: Edge\n{text}\n"),
            "E empty-scenario: #### Scenario: Edge",
        )
        for text in ("(unchanged)", "- Same as before.", "...", "<!-- keep\nthese -->")
    },
    "listed duty dropped": fixable(
        change(MODIFIED + requirement("Beta", text="It SHALL:\n- list orders"), LISTED_DUTIES),
        "W dropped-statement: Beta",
    ),
    "plain rename": fixable(
        change(f"{ADD}{RENAMED}- FROM: Beta\n- **To:** Zeta\n"),
        "E ignored-entry: - FROM: Beta",
        "E ignored-entry: - **To:** Zeta",
    ),
    "arrow rename": fixable(change(f"{ADD}{RENAMED}- Beta -> Z\n"), "W ignored-entry: - Beta -> Z"),
    "scenario after a stray section": broken(
        change(f"{ADD}## Errors\n{scenario('Lost')}"), "E orphan-scenario: #### Scenario: Lost"
    ),
    "second file": broken(
        change(ADD, {DELTA.replace("spec.md", "more.md"): BETA}), "E ignored-file: Beta"
    ),
    "notes file": broken(change(ADD, {f"{FOLDER}/specs/a.md": "Notes"}), "W ignored-file: Notes"),
    "steps erased": fixable(
        change(f"{MODIFIED}{requirement('Alpha')}#### Scenario: Edge\n"),
        "E empty-scenario: #### Scenario: Edge",
    ),
    "sentence dropped": fixable(
        change(MODIFIED + requirement("Beta", text="It SHALL list orders."), TWO_DUTIES),
        "W dropped-statement: Beta",
    ),
    "sentence swapped for another": fixable(
        change(
            MODIFIED + requirement("Beta", text="It SHALL list orders. It MUST page results."),
            TWO_DUTIES,
        ),
        "W dropped-statement: Beta",
    ),
    "sentence weakened": fixable(
        change(
            MODIFIED + requirement("Beta", text="It SHALL list all orders. It may encrypt logs."),
            TWO_DUTIES,
        ),
        "W dropped-statement: Beta",
    ),
    "notes go with a removal": fixable(
        change(REMOVED + removal("Beta"), {MAIN: SPEC + "# Appendix\n"}), "W dropped-notes: Beta"
    ),
    "steps left unfilled": Case(
        change(f"{ADDED}{BARE}#### Scenario: A\n- **WHEN** asked\n- **THEN** <outcome>\n"),
        ("W placeholder-step: <outcome>",),
        is_fixable=False,
    ),
    "overlap": fixable(
        change(MODIFIED + BETA, {OTHER: REMOVED + removal("Beta")}), "W overlapping-change: Beta"
    ),
    "added elsewhere": fixable(change(MODIFIED + GAMMA, {OTHER: ADD}), "W awaits-change: Gamma"),
    "capability added elsewhere": fixable(
        change(MODIFIED + GAMMA, {**NEW, OTHER: ADD}), "W awaits-change: Gamma"
    ),
    "purpose for an existing spec": broken(
        change(f"## Purpose\nOther.\n{ADD}"), "W ignored-purpose: ## Purpose"
    ),
    "purpose behind a BOM": fixable(
        change(f"\ufeff{PURPOSE}{ADD}", NEW), "W ignored-purpose: ## Purpose"
    ),
    "new spec, no purpose": broken(change(ADD, NEW), "W new-spec-purpose: ## ADDED Requirements"),
    "new spec, short purpose": broken(
        change(f"## Purpose\nOrders.\n{ADD}", NEW), "W new-spec-purpose: ## Purpose"
    ),
    "misspelt capability": fixable(
        change(None, {DELTA.replace("orders", "ordres"): PURPOSE + ADD}),
        "W similar-capability: ## ADDED Requirements",
    ),
    "status word": fixable(with_tasks("- [x] A\n- [WIP] B\n"), "W uncounted-task: - [WIP] B"),
    "plain item among boxes": fixable(with_tasks("- [x] A\n- B\n"), "W uncounted-task: - B"),
    "tasks after lone CRs": broken(with_tasks("- [x] A\r- [ ] B\r"), "W uncounted-task: [ ]"),
    "coloured task": broken(with_tasks("- [x] A\n\x1b[31m- [ ] B\n"), "W uncounted-task: [ ]"),
    "fenced box": broken(with_tasks("- [x] A\n```\n- [ ] B\n```\n"), "W sample-task: [ ]"),
}
