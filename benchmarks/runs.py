"""A project in the middle of a run: its spec approved, a file edited, and a long ledger."""

from pathlib import Path

from benchmarks import projects
from benchmarks.bench import Bench
from rapid_core.ledger.database import transaction
from rapid_core.ledger.streams import ledger_of, mark_of, next_record
from rapid_core.workspace.project import find_project
from tests.support.person import approve
from tests.support.project import Scratch


def project_with_run(bench: Bench, files: int, events: int) -> Path:
    content = projects.spec_files(30) | projects.source_files(files)
    content["rapid.toml"] = projects.LINT_GATE + projects.SPEC_GATE
    root = projects.make_project(bench, content)
    bench.run("git", "switch", "-q", "-c", "work", cwd=root).expect(0)
    bench.run("rapid", "start", projects.CHANGE, cwd=root).expect(0)
    approve(Scratch(root, bench.env), "spec")
    (root / projects.MODULE).write_text(projects.module(revision=1))
    bench.run("rapid", "check", cwd=root).expect(0)
    _repeat_last_event(root, events)
    return root


def _repeat_last_event(root: Path, total: int) -> None:
    """In the active run itself, which is the worst place for them, and in one transaction."""
    ledger = ledger_of(find_project(root))
    (stream,) = ledger.streams("run:")
    record = ledger.read(stream)[-1]
    missing = total - ledger.verify()
    with transaction(ledger.folder) as database:
        for _ in range(missing):
            record = next_record(stream, mark_of(record), record.kind, record.at, record.body)
            database.execute("INSERT INTO events VALUES (?, ?, ?, ?, ?, ?)", (stream, *record))
        database.execute("REPLACE INTO heads VALUES (?, ?, ?)", (stream, *mark_of(record)))
