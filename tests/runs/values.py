"""Runs, decisions and snapshots as plain values, for tests of the rules alone."""

import hashlib

from rapid_core.runs import events
from rapid_core.runs.approvals.statements import Decision, Files, Final, Statement, Waiver, Work
from rapid_core.runs.state import TimedEvent, fold
from rapid_core.workspace.listing import FILE, Entry, Snapshot

ORIGIN = events.Origin(base="base", targets=["refs/heads/main"], policy={})


def run_after(*later, mode="feature"):
    started = events.Started(id="c-1", change="c", mode=mode, branch="work", origin=ORIGIN)
    return fold(TimedEvent("today", event) for event in (started, *later))


def entry(content):
    return content and f"{FILE} {content}"


def snapshot(files):
    """The content of each file stands in for its object id."""
    return Snapshot().with_changes(
        {path.encode(): Entry(FILE, text) for path, text in files.items()}
    )


def decision(subject, mode="feature", run="c-1", evidence=(), version=2):
    statement = Statement(
        version=version,
        project="",
        run=run,
        change="c",
        mode=mode,
        by="tester",
        at="today",
        reason=None,
        subject=subject,
        evidence=list(evidence),
    )
    identity = hashlib.sha256(statement.encode()).hexdigest()
    return Decision(id=identity, statement=statement, signer=None, signature=None)


def approval(kind, files=None):
    return final() if kind == "final" else decision(Files(kind=kind, files=files or {}))


def work(paths=None, change_files=None, spec=None):
    """`paths` has each file's content before and after."""
    return Work(
        spec=spec or {},
        change_files={name: entry(text) for name, text in (change_files or {}).items()},
        paths={path: tuple(map(entry, change)) for path, change in (paths or {}).items()},
    )


def final(done=None, run="c-1", **fields):
    empty = {name: [] for name in ("gates", "attachments", "waivers", "includes")}
    fields = {"base": "base", "snapshot": "then", **empty, **fields}
    return decision(Final(kind="final", work=done or work(), **fields), run=run)


def waiver(gate, snapshot="now", follows=None, **statement):
    subject = Waiver(kind="waiver", gate=gate, snapshot=snapshot, follows=follows)
    return decision(subject, **statement)


def decided(made, tasks=()):
    return events.Decided(decision=made, copies={}, tasks=list(tasks))


def rejected(kind, reason="Too slow"):
    return events.Rejected(approval=kind, by="tester", reason=reason, subject="", copies={})


FINISHED = events.Finished(verdict="PASS", snapshot="now", receipt="")
ABORTED = events.Aborted(by="tester", reason=None)
