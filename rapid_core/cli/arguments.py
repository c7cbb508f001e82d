"""The whole command line: each command, the module of `commands/` that runs it, and its options."""

import argparse
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

from rapid_core import __version__

Option = tuple[str, dict[str, Any]]


class Subcommand(NamedTuple):
    """`module` has a function named `run_COMMAND`, and is imported only to call that."""

    module: str
    summary: str
    options: Sequence[Option] = ()
    epilog: str | None = None


def _option(name: str, metavar: str | None, meaning: str, **settings: Any) -> Option:
    return name, {"metavar": metavar, "help": meaning, **settings}


def _flag(name: str, meaning: str, **settings: Any) -> Option:
    return name, {"action": "store_true", "help": meaning, **settings}


_JSON = _flag("--json", "print JSON")
_GATES = _option("--gate", "G", "run only gate G (repeatable)", action="append", default=[])
_INSTALLING = (
    _flag(
        "--guard-approved-specs",
        "install or remove the guard; with neither, it stays as it is",
        dest="guard",
        action=argparse.BooleanOptionalAction,
    ),
    _flag("--dry-run", "show the changes; write nothing"),
)
_INIT = (*_INSTALLING, _flag("--no-hooks", "install no agent's hooks"), _JSON)
_INTEGRATE = (
    _option("agent", "AGENT", "claude-code, codex, gemini, copilot or opencode"),
    *_INSTALLING,
    _flag("--user", "install in your own settings, for the projects that you `rapid trust`"),
    _flag("--remove", "take out all that Rapid installed"),
    _JSON,
)
_CHECK = (
    _option("--profile", "P", "run the gates of profile P", default="default"),
    _GATES,
    _option(
        "--path",
        "FILE",
        "check as after an edit of these files: gates with `partial` skip or narrow",
        action="extend",
        nargs="+",
        default=[],
    ),
    _flag("--exclude-spec", "leave out the spec gates"),
    _flag("--fail-fast", "stop at the first gate that fails"),
    _flag("--no-cache", "run gates even if they passed on this content"),
    _flag("--signoff", "run the default and signoff profiles afresh"),
    _option("--format", None, "default: text", choices=("text", "json", "sarif"), default="text"),
    _JSON,
)
_PROBE = (
    _option("--base", "REF", "what to compare with (default: the run's base, or the main branch)"),
    _option("--budget", "SECONDS", "default: three times the suite, at least 20", type=float),
    _option(
        "--format",
        None,
        "default: text",
        choices=("text", "json", "sarif", "markdown"),
        default="text",
    ),
    _JSON,
)
_BASELINE = (_flag("--prune", "only drop findings that were fixed"), _GATES, _JSON)
_VALIDATE = (
    _option("items", "ITEM", "a spec or change, by id or path (default: all)", nargs="*"),
    _flag("--all", "every spec and active change"),
    _flag("--archived", "check that archived changes' tasks are done"),
    _option("--type", None, "only items of this type", choices=("spec", "change")),
    _flag("--strict", "fail on warnings too"),
    _flag("--compat", "only OpenSpec 1.13.2's rules, with its verdicts"),
    _JSON,
)
_BASE = _option("--base", "REF", "the branch this will merge into (default: the main branch)")
_WAIT = _flag("--wait", "if an approval is pending, first wait until the person has decided")
_MODE = "a bugfix begins with a failing test; a chore changes no spec (default: feature)"
_START = (
    _option("change", "CHANGE", "the change's name, such as add-login"),
    _option("--mode", None, _MODE, choices=("feature", "bugfix", "chore")),
    _BASE,
    _JSON,
)
_STATUS = (
    _flag("--short", "one line, for a status bar"),
    _flag("--watch", "keep it up to date, until Ctrl-C"),
    _flag("--all", "the runs of every worktree and branch"),
    _JSON,
)
_TASK = (
    "show the task, by default the first open one; with `done`, run the default profile once, and "
    "tick each task named if nothing new fails"
)
_ATTACH = (
    _option("file", "FILE", "a file in the project, up to 25 MB", type=Path),
    _option("--task", "ID", "the task it is evidence for"),
    _option("--note", "TEXT", "what it shows"),
    _JSON,
)
_KINDS = ("spec", "final", "policy", "protected", "diff")
_APPROVE = (
    _option(
        "kind",
        None,
        "what to decide on; `diff` is the branch as it is, without a run (default: what is "
        "pending, else a signature of the branch's receipts)",
        nargs="?",
        choices=_KINDS,
    ),
    _BASE,
    _flag("--reject", "send it back with feedback"),
    _option("--waive", "GATE", "accept a gate's failed sign-off, or skip `reproduce`"),
    _option("--reason", "TEXT", "why; asked for if you reject or waive"),
)
_ARCHIVE = (
    _option("change", "CHANGE", "an active change"),
    _option(
        "--allow",
        "CODE",
        "go ahead though text would be lost as rule CODE says (repeatable)",
        action="append",
        default=[],
    ),
    _JSON,
)
_RUN = _option("name", "RUN", "a change or run id (default: this branch's run)", nargs="?")
_VERIFY = (
    _option("--base", "REF", "the branch this merges into, such as origin/main", required=True),
    _flag("--allow-unsigned", "accept receipts that anyone could have written"),
    _JSON,
)
_ENROL = (
    _option("--key", "FILE", "an SSH key to use instead of git's signing key", type=Path),
    _option("--name", "EMAIL", "the signer (default: git's user.email)"),
)
_PATHS = "only these files or folders, including unattributed changes to them"
SHELLS = ("bash", "zsh", "fish", "powershell")
_PERSON = "(a person, in a terminal)"

COMMANDS = {
    "init": Subcommand(
        "init", "detect the project's tools, write rapid.toml and install the hooks", _INIT
    ),
    "check": Subcommand("gates", "run the gates", _CHECK),
    "probe": Subcommand("probe", "say whether the green tests mean anything", _PROBE),
    "validate": Subcommand("validate", "validate OpenSpec specs and changes", _VALIDATE),
    "start": Subcommand("runs", "start or resume the run of an OpenSpec change", _START),
    "next": Subcommand("status", "say what to do next", [_WAIT, _JSON]),
    "status": Subcommand("status", "show the run, its tasks, gates and approvals", _STATUS),
    "task": Subcommand(
        "status",
        "show a task, or check and tick tasks",
        [_option("words", "[done] ID", _TASK, nargs="*"), _JSON],
    ),
    "attach": Subcommand("runs", "add a file to the run's evidence", _ATTACH),
    "approve": Subcommand("person", f"approve, reject or waive {_PERSON}", _APPROVE),
    "finish": Subcommand("runs", "close the run and give its verdict", [_JSON]),
    "archive": Subcommand("archive", "merge a finished change into the approved specs", _ARCHIVE),
    "abort": Subcommand(
        "person", f"abandon the run {_PERSON}", [_option("--reason", "TEXT", "why, for the log")]
    ),
    "log": Subcommand("runs", "show what happened in the run", [_RUN, _JSON]),
    "report": Subcommand("runs", "write Markdown for a pull request", [_JSON]),
    "review": Subcommand(
        "review", "show the branch and its receipts, running none of its code", [_BASE, _JSON]
    ),
    "verify": Subcommand("verify", "check a branch against its receipts, as CI does", _VERIFY),
    "enrol": Subcommand("person", f"add your SSH key to the signers {_PERSON}", _ENROL),
    "restore": Subcommand(
        "person",
        f"put protected files back {_PERSON}",
        [_option("paths", "PATH", _PATHS, nargs="*", type=Path)],
    ),
    "baseline": Subcommand("gates", "record today's findings as known", _BASELINE),
    "integrate": Subcommand("integrate", "install or remove an agent's hooks", _INTEGRATE),
    "trust": Subcommand(
        "trust",
        f"let your own hooks run this project's gates {_PERSON}",
        [_flag("--revoke", "forget all that you accepted here")],
    ),
    "doctor": Subcommand("doctor", "check the set-up, with a remedy for each finding", [_JSON]),
    "schema": Subcommand(
        "plumbing",
        "print the JSON Schema of rapid.toml",
        epilog="Save it, and name the file in a first line of rapid.toml: #:schema ./FILE",
    ),
    "completion": Subcommand(
        "plumbing",
        "print the shell completion script",
        [_option("shell", None, "by default, the one in $SHELL", nargs="?", choices=SHELLS)],
        'For bash or zsh, add this to its start-up file: eval "$(rapid completion)"',
    ),
    "hook": Subcommand("plumbing", "answer an agent's hook event"),
}


def build_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="rapid",
        description="Governance for coding agents. Begin with `rapid init`.",
        epilog="Exit status: 0 passed, 1 findings or refused, 2 could not run.",
        allow_abbrev=False,
    )
    directory: Any = {"dest": "directory", "metavar": "DIR", "type": Path}
    parser.add_argument("--version", action="version", version=f"rapid {__version__}")
    parser.add_argument("-C", **directory, default=Path(), help="run as if in DIR")
    parsers = parser.add_subparsers(dest="command", metavar="COMMAND", title="commands")
    for name, (_, summary, options, epilog) in COMMANDS.items():
        description = f"{summary[0].upper()}{summary[1:]}."
        command = parsers.add_parser(
            name, help=summary, description=description, epilog=epilog, allow_abbrev=False
        )
        command.add_argument("-C", **directory, default=argparse.SUPPRESS, help="run as if in DIR")
        for option, settings in options:
            command.add_argument(option, **settings)
    # The hook reads its own words, because a usage error here would exit with 2 and block.
    hook: Any = parsers.choices["hook"]
    hook.parse_known_args = lambda words, _: (argparse.Namespace(words=words), [])
    return parser
