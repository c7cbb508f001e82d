"""What Rapid knows of a tool that only checks, and how a command of it becomes a gate."""

import posixpath
import re
import shlex
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Literal

from rapid_core.config import rules
from rapid_core.setup.automation.step import UNKNOWN, Step
from rapid_core.setup.project_files import ProjectFiles, join
from rapid_core.setup.proposal import ABOUT_FORMAT, ABOUT_TESTS, ABOUT_TYPES, Proposal, command_text

Kind = Literal["lint", "types", "format", "tests"]
NOTHING = "(?!)"
# Unlike `git ls-files`, this leaves out a file that was deleted. Given none, a tool may pass.
_ON_LISTED_FILES = '(git grep -lz --untracked "" -- "$@" || printf no-files) | xargs -0 {}'
_FLAG_VALUE = re.compile(r"true|false|\d+%?")
_TAKES_A_VALUE = (
    r"--(?!(?:warn|no|show)-)"
    r"(?:[\w-]*(?:config|conf|exclude|ignore|skip|file|path|dir|pattern|version|platform|word)s?"
    r"|project|root|require|import|select|target|features|package|plugin|rule|seed|jobs|workers)"
)


@dataclass(frozen=True)
class Tool:
    name: str
    """The words that its commands begin with."""
    kind: Kind
    gate: str = ""
    """Its gate's name, for a tool that does not replace the others of its kind."""
    pattern: str = ""
    """Matches the start of its commands, if `name` is not enough."""
    program: Sequence[str] = ()
    """What starts it, in place of the first word."""
    drop: str = NOTHING
    """A pattern of the flags that rewrite, watch, stop early or report elsewhere."""
    drop_options: str = NOTHING
    """The same for options, which go with their values."""
    refuse: str = NOTHING
    """A pattern of the arguments with which it is no check at all."""
    add: Sequence[str] = ()
    """What makes it a check whose output Rapid can read."""
    takes_value: str = NOTHING
    """A pattern of its options whose value could be taken for a path to check."""
    targets: Sequence[str] = ()
    """What it checks when a command names nothing."""
    expands_globs: bool = False
    takes_files: Sequence[str] = ()
    """For a tool that walks no folders: patterns of the names of the files that it checks."""
    match: Sequence[str] = ()
    full: Sequence[str] = ()
    narrow: Sequence[str] | None = None
    """The further flags for checking only some files. None if it cannot."""
    fatal_exits: Sequence[int] = ()
    env: Mapping[str, str] = field(default_factory=dict)
    parallel: bool = True
    builds: bool = False
    defer: Sequence[str] = ()
    """The rules that half-written code breaks: something unused, a name that is not defined yet,
    the order of imports, and formatting. A finding that has no rule is known by its message."""
    only_reads: bool = False
    """False if it loads the project's settings as code, runs its build scripts, or imports it."""
    adjust: Callable[[Proposal, ProjectFiles], Proposal | None] = lambda gate, files: gate
    """Whatever else its gate needs. None refuses the command."""

    @property
    def role(self) -> str:
        return self.gate or self.kind

    def runs(self, words: Sequence[str]) -> bool:
        pattern = self.pattern or re.escape(self.name)
        return bool(re.match(f"(?:{pattern})(?: |$)", " ".join(words)))

    def is_value(self, words: Sequence[str], index: int) -> bool:
        """Whether this word belongs to the option before it."""
        return bool(re.fullmatch(f"{_TAKES_A_VALUE}|{self.takes_value}", words[index - 1]))

    def find_targets(
        self, words: Sequence[str], files: ProjectFiles, skip: int = 0
    ) -> dict[int, str]:
        """The words that say which files to check, by their positions, past the first `skip`."""
        start = max(skip, 1)
        for name in self.name.split()[1:]:
            start += words[start : start + 1] in ([name], (name,))
        return {
            index: word
            for index, word in enumerate(words)
            if index >= start
            and word[:1] not in ("", "-", "!")
            and not self.is_value(words, index)
            and (re.search(r"\*|\{.*,", word) or files.exists(re.sub(r"/\.\.\.$|::.*", "", word)))
        }


def propose_gate(tool: Tool, step: Step, files: ProjectFiles) -> Proposal | None:
    """The gate that checks what this step does, and only reads."""
    if any(re.fullmatch(f"(?:{tool.refuse}|--help|--version)(?:=.*)?", w) for w in step.words[1:]):
        return None
    words = _without_unknown(tool, drop_flags(step.words, tool.drop, tool.drop_options))
    words = [*(tool.program or words[:1]), *words[1:]]
    named = tool.find_targets(words, files, len(tool.program))
    targets = list(named.values()) or list(tool.targets)
    end = words.index("--") if "--" in words else len(words)
    # Flags go before the paths at the end, and before an option whose value the first may be.
    start = next(index for index in range(end, -1, -1) if index - 1 not in named)
    if len(tool.name.split()) < start < end and re.fullmatch("-[^=]*", words[start - 1]):
        start -= 1
    added = [flag for flag in tool.add if flag not in words or not _are_switches(tool.add)]
    command = [*words[:start], *added, *words[start:end], *(() if named else targets), *words[end:]]
    gate = Proposal(
        tool.role,
        _about(tool),
        command,
        match=tool.match,
        full=tool.full,
        parallel=tool.parallel,
        env={**step.env, **tool.env},
        builds=tool.builds,
        fatal_exits=tool.fatal_exits,
        is_suite=tool.kind == "tests",
        steps=(step,) if step.source else (),
    )
    if tool.narrow is not None:
        options = [word for index, word in enumerate(words[:end]) if index not in named]
        narrow = [f for f in tool.narrow if f not in options or not _are_switches(tool.narrow)]
        partial = [*options, *added, *narrow, "{paths}"]
        gate = replace(gate, match=globs_below(targets, tool.match, files), partial_command=partial)
    adjusted = tool.adjust(gate, files)
    if adjusted is None or not is_valid(adjusted):
        return None
    if tool.takes_files and not (named and all(p in files or p in step.globs for p in targets)):
        return _on_listed_files(adjusted, tool, files)
    if not tool.expands_globs and step.globs.intersection(adjusted.command):
        return replace(adjusted, command=["sh", "-c", shell_text(adjusted.command, step.globs)])
    return adjusted


def _on_listed_files(gate: Proposal, tool: Tool, files: ProjectFiles) -> Proposal | None:
    """Have git name the files below its folders on each run, so that a new one is checked too."""
    targets = tool.find_targets(gate.command, files, len(tool.program))
    wanted = [
        pattern
        for path in map(posixpath.normpath, targets.values() or ["."])
        for name in tool.takes_files
        for pattern in [path if "*" in path or path in files else join(path, name)]
        if files.matching(pattern)
    ]
    options = [word for index, word in enumerate(gate.command) if index not in targets]
    script = _ON_LISTED_FILES.format(shell_text(options, frozenset()))
    command = ["sh", "-c", script, "sh", *dict.fromkeys(wanted)]
    return replace(gate, command=command) if wanted else None


def drop_flags(words: Sequence[str], flags: str, options: str = NOTHING) -> list[str]:
    """`words` less the `flags`, and less the `options` with their values. Both are patterns.

    A flag takes along a `true` or a number after it, which would otherwise be read as a path.
    """
    kept, remaining = [], list(words[::-1])
    while remaining:
        word = remaining.pop()
        if re.fullmatch(options, word):
            if remaining and not remaining[-1].startswith("-"):
                remaining.pop()
        elif not re.fullmatch(f"(?s:{flags}|{options})(?:=.*)?", word):
            kept.append(word)
        elif word.startswith("-") and remaining and _FLAG_VALUE.fullmatch(remaining[-1]):
            remaining.pop()
    return kept


def globs_below(targets: Sequence[str], globs: Sequence[str], files: ProjectFiles) -> list[str]:
    """Those of the files that the whole command checks. In others, old findings would seem new."""
    found = []
    for target in map(posixpath.normpath, targets or ["."]):
        if "*" in target or "{" in target or target in files:
            found.append(re.sub(r"\*\*(?=[^/])", "*", target))
        else:
            found += [glob if target == "." else f"{target}/{glob}" for glob in globs]
    return found


def shell_text(words: Sequence[str], globs: frozenset[str]) -> str:
    """A command for a shell, which expands the `globs` in it and nothing else."""

    def spelled(word: str) -> str:
        if word in globs:
            return re.sub(r"[^\w*?\[\]./=-]", r"\\\g<0>", word)
        # The whole command will stand in single quotes, so double ones read better.
        is_plain = not re.search(r'["$`\\]', word) and shlex.quote(word) != word
        return f'"{word}"' if is_plain else shlex.quote(word)

    return " ".join(map(spelled, words))


def in_a_row(steps: Sequence[Step]) -> list[str] | None:
    """One command that runs these in turn. None if one needs more than its words and variables."""
    if any(s.folder != "." or s.obstacle or UNKNOWN in "".join(s.words) for s in steps):
        return None
    if len(steps) == 1 and not (steps[0].env or steps[0].globs & set(steps[0].words)):
        return list(steps[0].words)
    texts = []
    for step in steps:
        settings = "".join(f"{name}={shlex.quote(value)} " for name, value in step.env.items())
        texts.append(settings + shell_text(step.words, step.globs))
    return ["sh", "-c", " && ".join(texts)] if texts else None


def _are_switches(flags: Sequence[str]) -> bool:
    return all(flag.startswith("-") for flag in flags)


def _without_unknown(tool: Tool, words: list[str]) -> list[str]:
    """Leave out what only the CI knows, such as its list of changed files, with its option."""
    unknown = {i for i, word in enumerate(words) if UNKNOWN in word}
    unknown |= {i - 1 for i in unknown if tool.is_value(words, i)}
    return [word for index, word in enumerate(words) if index not in unknown]


def _about(tool: Tool) -> str:
    if tool.narrow is not None:
        return f"{tool.name}, on each edited file."
    if tool.kind == "types" and tool.match:
        return ABOUT_TYPES.format(tool.name)
    usual = {"format": ABOUT_FORMAT, "tests": ABOUT_TESTS}.get(tool.kind)
    return usual or f"{tool.name}, {'after each edit' if tool.match else 'at the end of a turn'}."


def is_valid(gate: Proposal) -> bool:
    """Whether rapid.toml can hold it: a CI file may say anything."""
    try:
        rules.check_expansion([rules.check_glob(glob) for glob in gate.match])
        rules.check_whole_command(command_text(gate.command))
        "".join((*gate.command, *gate.env.values())).encode()
    except ValueError:
        return False
    return UNKNOWN not in "".join(gate.command)
