"""Changes that differ in their folders, metadata and schemas rather than in their Markdown."""

from tests.support.spec_text import ADDED, GAMMA, METADATA, MODIFIED, SPEC, requirement

DELTA = ADDED + GAMMA
SKIP = "skip_specs: true\n"
UNBOXED = "- a plain item\n"
MISNUMBERED = "## 1. Build\n- [ ] 2.1 Model it\n"

_METADATA_LINES = [
    *("created: 2026-03-04", "created: 2026-13-45", "created: 2026-3-4", "created:", "created: 5"),
    *("goal: Ship", "goal: ''", "goal: ' '", "goal: 7", "goal: yes", "goal: 1_000", "goal: 0o7"),
    *("goal: 0b1", "goal: 1:30", "goal: 1e3", "goal: ~", "goal: =", "goal: a: b", "goal: .inf"),
    *("affected_areas: [a]", "affected_areas: []", "affected_areas: ['']", "affected_areas: a"),
    *("initiative: {store: a, id: b-2}", "initiative: {store: A, id: b}", "initiative: {id: b}"),
    *("initiative: {store: a, id: b, more: c}", "retire_capabilities: yes", "other: !tag [a]"),
    *("retire_capabilities: TRUE", "schema: spec-driven", "other:\n\t- a", "other:\t1", "---"),
    *("other: *missing", "other: &a 1\nagain: *a", "? [a]\n: b", "other: !!int a", "# note"),
]
_METADATA_FILES = [
    *(f"{METADATA}{line}\n{SKIP}" for line in _METADATA_LINES),
    *(f"{METADATA}skip_specs: {v}\n" for v in ("True", "false", "yes", "'true'", "", "1", "[")),
    *("", "[", "- skip_specs\n", SKIP, f"schema: absent\n{SKIP}", "schema: absent\n"),
    *(f"\ufeff{METADATA}{SKIP}".replace("\n", "\r\n"), "{schema: spec-driven, skip_specs: true}"),
    *(f'{METADATA}"skip_\\x73pecs": true\n', f"{METADATA}a: &a {{skip_specs: true}}\n<<: *a\n"),
]

_ARTIFACT = "{id: work, generates: work.md, description: Work, template: t.md}"
_SCHEMA = f"name: s\nversion: 1\nartifacts:\n  - {_ARTIFACT}\n"
_TRACKED = _SCHEMA + "apply: {requires: [work], tracks: work.md}\n"
_SCHEMAS = [
    _SCHEMA,
    _SCHEMA.replace("id: work", "id: tasks"),
    _SCHEMA.replace("id: work", "id: tasks") + "apply: {requires: [tasks], tracks: null}\n",
    *(
        _TRACKED.replace(old, new)
        for old, new in [
            *(("work.md", glob) for glob in ("work.md", "./work.md", "'*.md'", "'steps/**/*.md'")),
            *(("work.md", glob) for glob in ("'{work,more}.md'", "'steps/?.md'", "absent.md")),
            *(("work.md", glob) for glob in ("../work.md", "/work.md", "steps", "'[w]ork.md'")),
            *(("version: 1", f"version: {v}") for v in ("0", "1.0", "1.5", "'1'", "true")),
            ("name: s", "name: ''"),
            ("name: s", "name: s\ndescription: 5"),
            ("tracks: work.md", "tracks: more.md"),
            ("[work]", "[absent]"),
            ("[work]", "[]"),
            ("description: Work", "description: ''"),
            ("description: Work,", ""),
            ("template: t.md", "template: ../t.md"),
            ("t.md", "t.md, requires: [work]"),
            ("t.md", "t.md, requires: [absent]"),
            ("t.md", "t.md, requires: null"),
            (_ARTIFACT, f"{_ARTIFACT}\n  - {_ARTIFACT}"),
            ("artifacts:", "artifacts: ["),
        ]
    ),
]
_FOLDERS = [
    {},
    {".hidden": ""},
    *({f"{'in/' * depth}proposal.md": "Why"} for depth in (1, 3, 4)),
    *({f"in/{name}": UNBOXED} for name in ("tasks.md", "design.md", "notes.md", ".openspec.yaml")),
    *({"in/proposal.md": "Why", name: METADATA + SKIP} for name in ("a.md", ".openspec.yaml")),
    {"in/proposal.md": "Why", "specs/orders/spec.md": DELTA},
    {"in/specs/orders/spec.md": DELTA},
    {"specs/orders/spec.md": DELTA, ".openspec.yaml/file": ""},
    {"specs/orders/spec.md": DELTA, "tasks.md/file": ""},
    {"specs/orders/spec.md": DELTA.encode() + b"caf\xe9\n"},
    {"specs/orders/spec.md": DELTA.encode("utf-16")},
    {"specs/orders/spec.md/file": ""},
    *({"specs/odd/spec.md": text} for text in (DELTA, MODIFIED + requirement("Beta"))),
    *(
        {"specs/orders/spec.md": DELTA, f"specs/{name}": text}
        for name in ("spec.md", "a.md", "a.MD", "a.txt", "b/SPEC.md", ".a.md", ".b/spec.md")
        for text in (DELTA, GAMMA, "## ADDED Requirements\n", "")
    ),
    *(
        {".openspec.yaml": METADATA + SKIP, f"specs/{name}": ""}
        for name in (".gitkeep", "a/.gitkeep", ".a/b", "a.txt")
    ),
]


def project_files():
    """Paths below `openspec/`. Each change is there twice: active and archived."""
    changes = {f"folder-{index}": {"kept/.gitkeep": "", **f} for index, f in enumerate(_FOLDERS)}
    files = {"specs/orders/spec.md": SPEC, "specs/odd/spec.md/file": ""}
    files |= {
        f"specs/{name}": SPEC for name in ("spec.md", "a/SPEC.md", ".a/spec.md", "b/c/spec.md")
    }
    for index, text in enumerate(_METADATA_FILES):
        changes[f"metadata-{index}"] = {".openspec.yaml": text}
        changes[f"metadata-tasks-{index}"] = {
            ".openspec.yaml": text,
            "specs/orders/spec.md": DELTA,
            "tasks.md": MISNUMBERED,
        }
    for index, text in enumerate(_SCHEMAS):
        files[f"schemas/s{index}/schema.yaml"] = text
        metadata = {".openspec.yaml": f"schema: s{index}\n{SKIP}"}
        changes[f"schema-{index}"] = metadata
        changes[f"schema-nested-{index}"] = {"in/work.md": UNBOXED}
        for place, name in enumerate(["tasks.md", "work.md", "more.md", "steps/a.md"]):
            changes[f"schema-{index}-unboxed-{place}"] = {**metadata, name: UNBOXED}
            changes[f"schema-{index}-open-{place}"] = {**metadata, name: MISNUMBERED}
    for name, change in changes.items():
        for folder in (name, f"archive/2026-03-04-{name}"):
            files |= {f"changes/{folder}/{path}": text for path, text in change.items()}
    return files
