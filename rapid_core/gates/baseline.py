"""The file of known findings, `.rapid/baseline.json`."""

import contextlib
import hashlib
import json
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

from rapid_core.errors import RapidError
from rapid_core.workspace import sparse
from rapid_core.workspace.project import BASELINE_FILE, Project

FORMAT_VERSION = 1


class Identity(NamedTuple):
    """What makes two findings the same: a test's id, or else the file, rule and message."""

    path: str = ""
    rule: str = ""
    message: str = ""
    test: str = ""


class Occurrences(NamedTuple):
    number: int
    hints: tuple[str, ...] = ()
    """Marks of the source around each one, to point at the right line when there are more."""


class KnownFindings(NamedTuple):
    exit_code: int
    findings: Mapping[Identity, Occurrences]

    def allows(self, exit_code: int | None) -> bool:
        """Whether some of these findings could end so. pylint sets a bit for each kind of them."""
        if exit_code in (0, self.exit_code):
            return True
        is_mask = exit_code is not None and 0 < exit_code < self.exit_code < 64
        return is_mask and not (exit_code or 0) & ~self.exit_code


NOTHING_KNOWN = KnownFindings(0, {})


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
        with self._explained():
            return {name: _known(gate, gate["findings"]) for name, gate in self._document.items()}

    def known_in(self, name: str, paths: Iterable[str | None]) -> KnownFindings:
        """A gate's failing tests, and its findings in these files; quick however many others."""
        with self._explained():
            if name not in self._document:
                return NOTHING_KNOWN
            gate, wanted = self._document[name], {None, *paths}
            return _known(gate, [e for e in gate["findings"] if e.get("path") in wanted])

    @cached_property
    def _document(self) -> Any:
        if self.content is None:
            return {}
        document = json.loads(self.content.decode("utf-8-sig"))
        self._check_version(_typed(document["version"], int))
        return _typed(document["gates"], dict)

    @contextlib.contextmanager
    def _explained(self) -> Iterator[None]:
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
        and all(
            identity in old.findings and held.number <= old.findings[identity].number
            for identity, held in known.findings.items()
        )
        for name, known in later.items()
    )


def baseline_content(gates: Mapping[str, KnownFindings]) -> bytes:
    """Sorted, a finding to a line, so that it reads well in a diff and merges like code."""
    blocks = [
        f'    {_json(name)}: {{\n      "exit_code": {known.exit_code},\n      "findings": [\n'
        + ",\n".join(f"        {_entry(*item)}" for item in sorted(known.findings.items()))
        + "\n      ]\n    }"
        for name, known in sorted(gates.items())
    ]
    body = "{\n" + ",\n".join(blocks) + "\n  }" if blocks else "{}"
    text = f'{{\n  "version": {FORMAT_VERSION},\n  "gates": {body}\n}}\n'
    return text.encode(errors="backslashreplace")


def _entry(identity: Identity, occurrences: Occurrences) -> str:
    fields = identity._asdict() | {"count": occurrences.number, "at": " ".join(occurrences.hints)}
    return _json({key: value for key, value in fields.items() if value})


def _json(value: object) -> str:
    return json.dumps(value, ensure_ascii=False)


def _known(gate: Any, entries: Any) -> KnownFindings:
    findings = {
        Identity(*(_typed(entry.get(field, ""), str) for field in Identity._fields)): Occurrences(
            _typed(entry["count"], int), tuple(entry.get("at", "").split())
        )
        for entry in _typed(entries, list)
        if entry["count"] > 0
    }
    return KnownFindings(_typed(gate["exit_code"], int), findings)


def _typed(value: Any, kind: type) -> Any:
    if type(value) is not kind:
        raise TypeError
    return value
