"""click's feature as a governed run: all the waiting, from `rapid start` to `rapid finish`."""

from collections.abc import Iterator

from benchmarks import table
from benchmarks.bench import Bench
from benchmarks.session import waiting
from benchmarks.sessions.checkout import Checkout
from benchmarks.sessions.script import Edit, Files, Reply, Shell, Turn, write
from benchmarks.sessions.subjects import CLICK

_THINK = 4
_CHANGE = "debug-in-tests"
_OPENSPEC = {"openspec/config.yaml": "schema: spec-driven\n"}
_PROPOSAL = {
    "proposal.md": """\
## Why

A command cannot be debugged while a test runs it, because its streams are replaced.

## What Changes

- Let debuggers reach the real streams.
""",
    "specs/testing/spec.md": """\
## Purpose

Describe what a command may rely on while a test runs it in isolation.

## ADDED Requirements

### Requirement: Debugging

The runner SHALL let a debugger use the real streams.

#### Scenario: pdb uses real streams

- **WHEN** a command starts pdb
- **THEN** pdb reads and writes the terminal's streams
""",
    "tasks.md": """\
## 1. Build

- [ ] 1.1 Hand the real streams on
- [ ] 1.2 Test it
- [ ] 1.3 Document it
""",
}


def measure(bench: Bench) -> Iterator[table.Result]:
    before, after = CLICK.files()
    turns = _turns(before, after)
    checkout = Checkout(bench, CLICK, {**before, **_OPENSPEC}, "--guard-approved-specs")
    plain = checkout.play_plainly([_without_rapid(turn) for turn in turns[:-1]])
    ours = checkout.play_under_rapid(turns, _THINK)
    work = f"click: waiting in a governed run, sign-off included, at {_THINK} s a reply"
    # The replies that only call Rapid are the run's own work, as its spec is.
    yield table.beside_plain(None, work, waiting(ours, plain, think=0), plain.waited)


def _turns(before: Files, after: Files) -> list[Turn]:
    change, folder = CLICK.change, f"openspec/changes/{_CHANGE}"
    documents = Reply([Edit(f"{folder}/{name}", "", text) for name, text in _PROPOSAL.items()])
    propose = [_rapid(f"start {_CHANGE}"), documents, _rapid("next")]
    build = [
        _rapid("next"),
        *write(change.sources, before, after, change.slips),
        _rapid("task done 1.1"),
        *write(change.tests, before, after),
        Reply([Shell(CLICK.tools.tests)]),
        _rapid("task done 1.2"),
        *write(change.docs, before, after),
        _rapid("task done 1.3"),
        _rapid("check --signoff"),
        _rapid("next"),
    ]
    return [
        Turn("/rapid let me debug a command in a test", propose, approval="spec"),
        Turn("Approved.", build, approval="final"),
        Turn("Approved.", [_rapid("finish")]),
    ]


def _rapid(arguments: str) -> Reply:
    return Reply([Shell(f"rapid {arguments}")])


def _without_rapid(turn: Turn) -> Turn:
    return Turn(turn.prompt, [reply for reply in turn.replies if not _calls_rapid(reply)])


def _calls_rapid(reply: Reply) -> bool:
    return any(isinstance(call, Shell) and call.is_for_rapid for call in reply.calls)
