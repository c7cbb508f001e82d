"""Well-formed specs and deltas for tests, and a seeded way to damage them."""

PURPOSE = "## Purpose\nDescribes how orders are kept, listed and shared, and when not.\n\n"
ADDED, MODIFIED, REMOVED, RENAMED = (
    f"## {operation} Requirements\n\n" for operation in ("ADDED", "MODIFIED", "REMOVED", "RENAMED")
)
METADATA = "schema: spec-driven\n"


def scenario(name):
    return f"#### Scenario: {name}\n- **WHEN** asked\n- **THEN** it answers\n\n"


def requirement(name, *scenarios, text=None):
    text = f"The system SHALL handle {name}." if text is None else text
    return f"### Requirement: {name}\n{text}\n\n" + "".join(map(scenario, scenarios or ["Basic"]))


def spec(*requirements):
    return f"# Orders\n\n{PURPOSE}## Requirements\n\n{''.join(requirements)}"


def removal(name):
    return f"### Requirement: {name}\n\n"


def rename(old, new):
    return f"- FROM: `### Requirement: {old}`\n- TO: `### Requirement: {new}`\n\n"


ALPHA, BETA = requirement("Alpha", "Basic", "Edge"), requirement("Beta")
GAMMA = requirement("Gamma")
SPEC = spec(ALPHA, BETA)


def random_spec(rng):
    return scramble(rng, SPEC, rng.choice([0, 1, 1, 2, 3]))


def random_delta(rng):
    def name():
        return rng.choice(["Alpha", "Beta", "Beta", "Gamma", "beta"])

    sections = [
        ADDED + requirement(rng.choice(["Gamma", "Gamma", "Delta", "Beta"])),
        MODIFIED + requirement(name(), "Basic", "Edge", text="It MUST answer."),
        REMOVED + rng.choice([removal(name()), f"- `### Requirement: {name()}`\n"]),
        RENAMED + rename(name(), rng.choice(["Omega", "Omega", name()])),
        PURPOSE + ADDED + requirement("Sigma"),
    ]
    text = "".join(rng.sample(sections, rng.choice([1, 1, 2, 3])))
    return scramble(rng, text, rng.choice([0, 1, 1, 2, 3]))


def random_tasks(rng):
    lines = rng.choices(_TASK_LINES, k=rng.randint(1, 5))
    return scramble(rng, "\n".join(lines) + "\n", rng.choice([0, 0, 1, 2]))


def scramble(rng, text, edits):
    """Insert, delete, move and mistype lines, the way an editor's slips would."""
    lines = text.split("\n")
    for _ in range(edits):
        at = rng.randrange(len(lines))
        line, cut = lines[at], rng.choice([0, len(lines[at]), rng.randint(0, len(lines[at]))])
        lines[at : at + 1] = rng.choice(
            [
                [rng.choice(_LINES), line],
                [rng.choice(_LINES), line],
                [rng.choice(_LINES)],
                [""],
                [rng.choice(lines), line],
                [line[:cut] + rng.choice(_MARKS) + line[cut:]],
                [line[:cut] + rng.choice(_MARKS) + line[cut:]],
                [line[:cut] + line[cut + 1 :]],
                [line.replace(" ", rng.choice(["", "  ", "\t", "\xa0"]), rng.randint(1, 2))],
                [rng.choice([str.lower, str.upper])(line)],
            ]
        )
    ending = rng.choice(["\n"] * 8 + ["\r\n", "\r"])
    return rng.choice([""] * 9 + ["\ufeff"]) + ending.join(lines)


_MARKS = [*"# `\t*-:[]().x1\xa0\ufeff\u2028\x85\x1c📦é", " ##", "  ", "**", "<!--", "-->"]
_LINES = [
    *("# Title", "## Notes", "### Notes", "#### Notes", "##### Deep", "####### Deeper"),
    *("#", "## ", "##  ", "### ", "###  ", "#### ", "####  ", "##### "),
    *("## Purpose", "### Purpose", "## Requirements", "# Requirements", "### Requirements"),
    *(section.strip() for section in (ADDED, MODIFIED, REMOVED, RENAMED)),
    *("### Requirement: Alpha", "###Requirement: Beta", "### Requirement:", "### Requirement: "),
    *("### requirement: gamma ##", "#### Requirement: Deep", "### Requirement: #"),
    *("#### Scenario: Edge", "#### Basic ##", "#### scenario:Basic", "### Scenario: High"),
    *("```", "````", "~~~", "  ```js", "```\n## Fenced\n```", "<!--", "-->", "<!-- note -->"),
    *("**ID**: 7", "**Rule**: it MUST hold", "It SHALL hold.", "It should hold.", "- item", "---"),
    *("TBD", "TODO: write", "todo", "Todo bien", "tbd.", "TBD-1", "> quote", "| a | b |"),
    *("- FROM: `### Requirement: Alpha`", "TO: ### Requirement: Zeta", "* ### Requirement: Beta"),
    "TBD - created by archiving change x. Update Purpose after archive.",
    "It SHALL go on" + " and on" * 80,
]
_TASK_LINES = [
    *("## 1. Build", "## 1. Build", "## 02. Ship", "## Notes", "### 2. Part", "# 1. Top", "## 2"),
    *("- [ ] 1.1 Model", "- [x] 1.1 Test", "- [X] 2.1 Ship", "  * [x] 01.2a Sub", "+[ x ]1.2"),
    *("1. [~] 1.2.3 Later", "2) [] 3.1: Go", "- [WIP] 1.3 Going", "- [x](a.md)", "- [ ](a.md)"),
    *("- plain", "    - deep", "\t- tab", "1. first", "-", "---", "* * *", "```", "<!--", "-->"),
    *("<!-- note -->", "text", ""),
]
