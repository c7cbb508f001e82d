"""Projects in varied styles, none of which may get a finding."""

from tests.specs.cases import (
    ADD,
    LISTED,
    LISTED_DUTIES,
    NEW,
    REMOVE_ALL,
    RETIRE,
    TWO_DUTIES,
    edited,
    with_tasks,
)
from tests.specs.harness import DELTA, FOLDER, MAIN, META, OTHER, TASKS, change
from tests.support.spec_text import (
    ADDED,
    ALPHA,
    BETA,
    GAMMA,
    MODIFIED,
    PURPOSE,
    REMOVED,
    RENAMED,
    SPEC,
    removal,
    rename,
    requirement,
)

CLEAN = {
    "spec": {MAIN: SPEC},
    "emoji count double": edited(PURPOSE, f"## Purpose\n{'📦' * 25}\n"),
    "Spanish todo": edited("Describes", "Todo pedido, que describes"),
    "every operation": change(
        ADD
        + MODIFIED
        + requirement("Zeta")
        + RENAMED
        + rename("Beta", "Zeta")
        + REMOVED
        + removal("Alpha")
    ),
    "already merged": change(ADDED + BETA + RENAMED + rename("Old", "Alpha")),
    "new capability": change(PURPOSE + ADD, NEW),
    "numbered sibling": change(None, {DELTA.replace("orders", "orders2"): PURPOSE + ADD}),
    "sibling that shares a word": change(
        None,
        {
            "openspec/specs/format-tar/spec.md": SPEC,
            DELTA.replace("orders", "format-rar"): PURPOSE + ADD,
        },
    ),
    "the spec's own purpose": change(PURPOSE + ADD),
    "retirement": change(REMOVE_ALL, RETIRE),
    "keyword touching CJK": change(ADDED + requirement("Z", text="系统SHALL保存。")),
    "wrapped text after labels": change(ADDED + requirement("Z", text="**ID**: 1\nIt\nSHALL go.")),
    "fenced example": change(f"{ADD}````md\n{BETA}```sh\nls\n```\n````\n"),
    "comment marks in code": change(f"{ADD}- `<!--`\n\n{requirement('Z')}- `-->`\n"),
    "removal with its reasons": change(
        f"{REMOVED}{removal('Beta')}- **Reason**: Unused\n- Use Z\n"
    ),
    "removal that names its successor": change(
        f"{REMOVED}{removal('Beta')}- **Migration**: see Requirement: Alpha\n"
    ),
    "rename with its reason": change(f"{RENAMED}{rename('Beta', 'Z')}- **Reason**: B -> Z\n"),
    "title like a section": change(
        f"# Added requirements\n\n{ADD}## Updated requirements\nNone.\n"
    ),
    "label and scenario like a requirement": change(
        ADD.replace("The system", "**Requirement**: R-1\nIt") + "#### Requirement is met\n- yes\n"
    ),
    "label in the text": change(ADD.replace("The system", "**Requirement:** FR-12\nIt")),
    "empty sections": change(f"{ADD}{REMOVED}- None\n\n{RENAMED}(none)\n"),
    "reworded sentence": change(
        MODIFIED + requirement("Beta", text="It SHALL list orders.\nLogs MUST be encrypted."),
        TWO_DUTIES,
    ),
    "sentences made a list": change(MODIFIED + requirement("Beta", text=LISTED), TWO_DUTIES),
    "listed duty reworded": change(
        MODIFIED + requirement("Beta", text=LISTED.replace("encrypt", "seal")), LISTED_DUTIES
    ),
    "step that says unchanged": change(
        f"{MODIFIED}{requirement('Alpha')}#### Scenario: Edge\n- **THEN** it is unchanged\n"
    ),
    "step about a comment mark": change(
        f"{MODIFIED}{requirement('Alpha')}#### Scenario: Edge\n- `<!--` is skipped\n"
    ),
    "heading over the scenarios": change(ADD.replace("#### ", "#### Scenarios\n#### ")),
    "readme among the deltas": change(ADD, {f"{FOLDER}/specs/README.md": "One folder each."}),
    "migration that names another requirement": change(
        f"{REMOVED}{removal('Beta')}**Migration**:\n- Alpha: does it now\n"
    ),
    "summary of the removals": change(
        f"## What is removed\n- Beta\n{REMOVED}| Beta | unused |\n{removal('Beta')}"
    ),
    "labelled notes beside tasks": with_tasks("- [ ] A\n- Files: a.py\n- **Note**: slow\n"),
    "rewritten text": change(MODIFIED + requirement("Beta", text="Exports MUST be signed.")),
    "sentence moved to a new requirement": change(
        MODIFIED
        + requirement("Beta", text="It SHALL list orders.")
        + ADDED
        + requirement("Logs", text="It MUST encrypt logs."),
        TWO_DUTIES,
    ),
    "another change edits what this adds": change(ADD, {OTHER: MODIFIED + GAMMA}),
    "another change, another requirement": change(MODIFIED + BETA, {OTHER: MODIFIED + ALPHA}),
    "notes under and after tasks": with_tasks("## 1. A\n- [ ] 1.1 B\n  - how\n\n## Notes\n- C\n"),
    "broken metadata that sets nothing": change(ADD, {META: "schema: [", TASKS: "- plain\n"}),
}
