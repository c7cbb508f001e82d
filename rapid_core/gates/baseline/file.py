"""The file of known findings, `.rapid/baseline.json`."""

import contextlib
import hashlib
import json
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from operator import itemgetter
from typing import Any, NamedTuple

from rapid_core.errors import RapidError
from rapid_core.gates.baseline.identity import Identity, identify_message, identify_test
from rapid_core.gates.results import TEST_FAILED, UNREAD
from rapid_core.workspace import sparse
from rapid_core.workspace.project import BASELINE_FILE, Project

FORMAT_VERSION = 2
_MOST_ALIKE = 100_000
_DEFAULTS: dict[str, object] = dict.fromkeys(("path", "how", "rule", "test", "at"), "")
_DEFAULTS |= dict.fromkeys(("measure", "line", "word"), 0)
_FIELDS = itemgetter("path", "id", "how", "measure", "rule", "test", "line", "word", "at")
_TYPES = tuple(map(type, _FIELDS(_DEFAULTS | {"id": ""})))


class KnownFinding(NamedTuple):
    """One finding, failing test, or line of output that could not be read."""

    identity: Identity
    rule: str = ""
    test: str = ""
    """The test's name, for a reader, if its file spells that out."""
    line: int = 0
    word: int = 0
    """Where it was in the excerpt; line 0 if it is on none."""
    at: str = ""
    """What format 1 had instead: checksums of its line, and of four lines around that."""
    excerpt: str = ""
    """Of its file, shared with the file's other findings."""


class KnownFindings(NamedTuple):
    """How one gate failed."""

    exit_code: int = 0
    findings: Sequence[KnownFinding] = ()
    uncounted: int = 0
    """By how many the tool's own count exceeded the findings that were read."""
    from_format_1: bool = False
    """Then it has no excerpts, no word of how tests fail, and nothing that was unread."""

    @property
    def number(self) -> int:
        return sum(finding.rule != UNREAD for finding in self.findings)

    def allows(self, exit_code: int | None) -> bool:
        """Whether some of these findings could end so.

        pylint sets a bit for each kind of them, and Mocha exits with their number.
        """
        if exit_code in (0, self.exit_code):
            return True
        is_lower = exit_code is not None and 0 < exit_code < self.exit_code
        is_mask = self.exit_code < 64 and not (exit_code or 0) & ~self.exit_code
        return is_lower and (is_mask or self.exit_code == self.number)


class BaselineDamaged(RapidError):
    """The file is not a baseline."""


@dataclass(frozen=True)
class Baseline:
    """A baseline's bytes, or None for no baseline. They are read only when a gate needs them."""

    content: bytes | None
    name: str = BASELINE_FILE

    @cached_property
    def digest(self) -> str:
        return hashlib.sha256(self.content or b"").hexdigest()

    @cached_property
    def gates(self) -> Mapping[str, KnownFindings]:
        with self._explain_damage():
            return {name: self.known_in(name) for name in self._document["gates"]}

    @property
    def is_format_1(self) -> bool:
        return bool(self._document["version"] == 1)

    def known_in(self, name: str, wanted: Callable[[Any], bool] = bool) -> KnownFindings:
        """What is known of one gate. `wanted` picks among its rows, which may be very many."""
        with self._explain_damage():
            gate = self._document["gates"].get(name, {"exit_code": 0, "findings": []})
            is_format_1 = self.is_format_1 and name in self._document["gates"]
            rows = filter(wanted, _require_type(gate["findings"], list))
            read = _format_1 if is_format_1 else partial(_format_2, gate.get("excerpts", {}))
            return KnownFindings(
                _require_type(gate["exit_code"], int),
                [each for row in rows for each in read(row)],
                _require_type(gate.get("uncounted", 0), int),
                is_format_1 or gate.get("from_format_1", False),
            )

    @cached_property
    def _document(self) -> Any:
        if self.content is None:
            return {"version": FORMAT_VERSION, "gates": {}}
        document = json.loads(self.content.decode("utf-8-sig"))
        self._check_version(_require_type(document["version"], int))
        _require_type(document["gates"], dict)
        return document

    @contextlib.contextmanager
    def _explain_damage(self) -> Iterator[None]:
        try:
            yield
            return
        except json.JSONDecodeError as error:
            problem = f"{self.name}:{error.lineno}: invalid JSON: {error.msg}."
        except UnicodeDecodeError:
            problem = f"{self.name} is not UTF-8."
        except (AttributeError, KeyError, RecursionError, TypeError, ValueError):
            problem = f"{self.name} does not have the form of a baseline."
        raise BaselineDamaged(
            problem, "Restore it from git, or record it again with `rapid baseline`."
        )

    def _check_version(self, version: int) -> None:
        if version > FORMAT_VERSION:
            raise RapidError(
                f"{self.name} has format {version}, and this Rapid reads {FORMAT_VERSION}.",
                "Upgrade Rapid.",
            )


NO_BASELINE = Baseline(None)


def load_baseline(project: Project) -> Baseline:
    return Baseline(sparse.read_project_file(project, BASELINE_FILE))


def excuses_no_more(new: bytes | None, *, than: bytes | None) -> bool:
    """Whether one baseline excuses nothing beyond another, as when it was only pruned."""
    try:
        later, earlier = Baseline(new).gates, Baseline(than).gates
    except RapidError:
        return False
    return all(
        (old := earlier.get(name)) is not None
        and old.allows(known.exit_code)
        and known.uncounted <= old.uncounted
        and known.from_format_1 == old.from_format_1
        and Counter(known.findings) <= Counter(old.findings)
        for name, known in later.items()
    )


def baseline_content(gates: Mapping[str, KnownFindings]) -> bytes:
    """Sorted, a finding to a line, so that it reads well in a diff and merges like code."""
    blocks = []
    for name, known in sorted(gates.items()):
        facts = {"uncounted": known.uncounted, "from_format_1": known.from_format_1}
        head = {"exit_code": known.exit_code} | {key: fact for key, fact in facts.items() if fact}
        rows = (_row(*item) for item in sorted(Counter(known.findings).items()))
        excerpts = sorted({(f.identity.path, f.excerpt) for f in known.findings if f.excerpt})
        blocks.append(
            f"    {_json(name)}: {{\n"
            + "".join(f'      "{key}": {_json(fact)},\n' for key, fact in head.items())
            + '      "findings": [\n'
            + ",\n".join(f"        {row}" for row in rows)
            + '\n      ],\n      "excerpts": {'
            + ",".join(f"\n        {_json(path)}: {_json(text)}" for path, text in excerpts)
            + "\n      }\n    }"
        )
    body = "{\n" + ",\n".join(blocks) + "\n  }" if blocks else "{}"
    text = f'{{\n  "version": {FORMAT_VERSION},\n  "gates": {body}\n}}\n'
    return text.encode(errors="backslashreplace")


def _row(known: KnownFinding, count: int) -> str:
    named = {"path": known.identity.path, "rule": known.rule, "test": known.test}
    place = {"line": known.line, "word": known.word, "at": known.at}
    fields = named | known.identity._asdict() | place | {"count": count}
    return _json({key: value for key, value in fields.items() if value})


def _json(value: object) -> str:
    return json.dumps(value, ensure_ascii=False)


def _format_2(excerpts: Any, row: Any) -> list[KnownFinding]:
    values = _FIELDS(_DEFAULTS | row)
    if tuple(map(type, values)) != _TYPES:
        raise TypeError
    path, kind, how, measure, rule, test, line, word, at = values
    excerpt = _require_type(excerpts.get(path, ""), str) if line or rule != TEST_FAILED else ""
    identity = Identity(path, kind, how, measure)
    return [KnownFinding(identity, rule, test, line, word, at, excerpt)] * _count(row)


def _format_1(row: Any) -> list[KnownFinding]:
    """It held each message and test id as text, and in `at` two checksums for each occurrence."""
    keys = ("path", "rule", "message", "test", "at")
    path, rule, message, test, at = (_require_type(row.get(key, ""), str) for key in keys)
    if test:
        return [KnownFinding(identify_test(test), rule=TEST_FAILED)] * _count(row)
    identity, hints = identify_message(path, rule, message), at.split() + [""] * _count(row)
    return [KnownFinding(identity, rule, at=hint) for hint in hints[: _count(row)]]


def _count(row: Any) -> int:
    return min(max(int(_require_type(row["count"], int)), 0), _MOST_ALIKE)


def _require_type(value: Any, kind: type) -> Any:
    if type(value) is not kind:
        raise TypeError
    return value
