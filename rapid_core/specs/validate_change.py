"""Gathering what a change's rules need from the tree, and nothing more."""

import re
from collections.abc import Iterator

from rapid_core.specs.checks import delta as delta_checks
from rapid_core.specs.checks import merging, tasks
from rapid_core.specs.checks.losses import check_losses
from rapid_core.specs.checks.merging import MergeTarget
from rapid_core.specs.checks.near_misses import check_delta_markup
from rapid_core.specs.findings import FILE_START, Fix, Range, SpecFinding, finding, make_fix
from rapid_core.specs.markdown import read_document
from rapid_core.specs.merge import merge
from rapid_core.specs.metadata import SKIP_KEY
from rapid_core.specs.model import Delta, Spec, parse_delta, parse_spec
from rapid_core.specs.neighbourhood import Neighbourhood, check_overlaps
from rapid_core.specs.rules import RULES
from rapid_core.specs.tree import unreadable_finding
from rapid_core.workspace import layout


class ChangeCheck:
    """Validates one active change. With `compat`, the work for Rapid's own rules is skipped."""

    def __init__(
        self, neighbourhood: Neighbourhood, name: str, keyword: re.Pattern[str], compat: bool
    ) -> None:
        self._neighbourhood = neighbourhood
        self._tree = neighbourhood.tree
        self._name = name
        self._folder = layout.change_path(name)
        self._metadata_path = f"{self._folder}/{layout.METADATA_FILE}"
        self._keyword = keyword
        self._compat = compat

    def findings(self) -> list[SpecFinding]:
        if nested := self._nested_change():
            message = (
                f"This folder is not a change, and OpenSpec does not see the one in {nested}. "
                f"Move that directly into {layout.CHANGES}/."
            )
            return [finding("nested-change", self._folder, FILE_START, message)]
        found: list[SpecFinding] = []
        files = list(self._tree.files(f"{self._folder}/specs"))
        has_entries = False
        for name in files:
            path = f"{self._folder}/specs/{name}"
            source = self._tree.read(path) if name.lower().endswith(".md") else None
            if source is None:
                continue
            is_delta = name.endswith("/spec.md")
            if fault := unreadable_finding(path, source, compat=self._compat or not is_delta):
                found.append(fault)
            elif is_delta:
                delta = parse_delta(source.text)
                has_entries = has_entries or delta.has_entries
                found += self._check_delta(path, name.removesuffix("/spec.md"), delta)
            else:
                found += delta_checks.check_other_markdown(path, name, parse_delta(source.text))
        explained = has_entries or any(item.code in _EXPLAINS_NO_DELTAS for item in found)
        if not self._compat:
            explained = explained or any(item.code in _EMPTY_FILES for item in found)
            found += self._check_lookalikes(files)
        return [*found, *self._check_metadata(bool(files), explained), *self._check_tasks()]

    def _check_lookalikes(self, in_specs: list[str]) -> Iterator[SpecFinding]:
        """Report files whose folder or ending is a slip away from a delta's."""
        entries = self._tree.entries(self._folder)
        names = [*entries, *(f"specs/{name}" for name in in_specs if name[-3:].lower() != ".md")]
        for folder in _NEARLY_SPECS:
            if entries.get(folder) == "folder":
                names += (f"{folder}/{n}" for n in self._tree.files(f"{self._folder}/{folder}"))
        for path in (f"{self._folder}/{name}" for name in names):
            if _NEARLY_SPEC_FILE.search(path) and (source := self._tree.read(path)):
                yield from delta_checks.check_lookalike(path, parse_delta(source.text))

    def _nested_change(self) -> str | None:
        entries = self._tree.entries(self._folder).items()
        if any(kind == "file" and name[0] != "." for name, kind in entries):
            return None
        if self._is_change(self._folder):
            return None
        level = [self._folder]
        for _ in range(3):
            level = [f"{parent}/{name}" for parent in level for name in self._tree.folders(parent)]
            if nested := next(filter(self._is_change, level), None):
                return nested
        return None

    def _is_change(self, folder: str) -> bool:
        entries = self._tree.entries(folder)
        return (
            any(entries.get(name) == "file" for name in _CHANGE_FILES)
            or any(self._tree.files(f"{folder}/specs"))
            or bool(self._tree.task_files(folder))
        )

    def _check_delta(self, path: str, capability: str, delta: Delta) -> list[SpecFinding]:
        found = list(delta_checks.check_delta(path, delta, self._keyword))
        spec_path = layout.spec_path(capability)
        source = self._tree.read(spec_path)
        fault = source and unreadable_finding(spec_path, source, compat=self._compat)
        spec = parse_spec(source.text) if source and not fault else None
        if spec:
            found += delta_checks.check_scenarios_kept(path, delta, spec)
        if not self._compat:
            found += check_delta_markup(path, delta, spec)
        if not delta.has_entries:
            return found
        if fault:
            return [*found, fault] if delta.modified or not self._compat else found
        target = MergeTarget(path, capability, delta, spec, merge(spec, delta))
        is_sound = not any(RULES[item.code].openspec_level == "ERROR" for item in found)
        if not self._compat:
            clashes = {item.range for item in found if item.code in _CLASHES}
            found += (f for f in self._check_merge(target, is_sound) if f.range not in clashes)
            return found
        refusals = (f for f in merging.check_conflicts(target, {}) if RULES[f.code].openspec_level)
        first = next(refusals, None) if is_sound else None
        return [*found, first] if first else found

    def _check_merge(self, target: MergeTarget, is_sound: bool) -> Iterator[SpecFinding]:
        path, capability, delta, spec, merged = target
        claims = self._neighbourhood.claims(capability)
        similar = None if spec else self._neighbourhood.similar_capability(capability)
        providers = {
            name: others[0]
            for name in (conflict.entry.name for conflict in merged.conflicts)
            if claims and (others := claims.others(self._name, name, introducing=True))
        }
        conflicts = list(merging.check_conflicts(target, providers, similar))
        yield from conflicts
        if claims:
            yield from check_overlaps(path, self._name, delta, claims)
        yield from check_losses(path, delta, spec or parse_spec(""), merged, self._keyword)
        if any(item.code in ("missing-spec", "broken-spec") for item in conflicts):
            return
        awaits = any(item.code == "awaits-change" for item in conflicts)
        if spec or (delta.added and not awaits):
            yield from merging.check_delta_purpose(target)
        if similar and delta.added:
            message = (
                f"This creates the capability {capability} beside the existing {similar}. "
                "If you meant that one, move this file to its folder."
            )
            yield finding("similar-capability", path, target.start, message)
        if is_sound and not awaits and not any(c.stops_archive for c in merged.conflicts):
            yield from self._check_outcome(target, spec, similar)

    def _check_outcome(
        self, target: MergeTarget, spec: Spec | None, similar: str | None
    ) -> Iterator[SpecFinding]:
        if not target.is_emptied:
            yield from merging.check_result(target)
            return
        allowed = self._tree.metadata(self._folder).retire_capabilities
        if spec:
            fix = self._fix_by_setting("retire_capabilities")
            yield from merging.check_retirement(target, spec, allowed=allowed, fix=fix)
        else:
            found = merging.missing_spec(target, target.delta.removed[0].range, similar)
            yield found._replace(level="WARNING") if allowed else found

    def _check_metadata(self, has_files: bool, has_deltas: bool) -> Iterator[SpecFinding]:
        path = self._metadata_path
        source = self._tree.read(path)
        if source and (fault := unreadable_finding(path, source, compat=True)):
            yield fault
        elif source and ("skip_specs" in source.text or "\\" in source.text):
            metadata = self._tree.metadata(self._folder)
            where = _skip_key_range(source.text)
            if metadata.skip_specs:
                yield _skip_specs_finding(path, where, has_files)
                return
            if metadata.wants_skip:
                message = (
                    f"`skip_specs` has no effect until this file is fixed: {metadata.problem}."
                )
                yield finding("invalid-metadata", path, where, message)
        if not has_deltas:
            message = (
                "This change has no delta. Write one in specs/<capability>/spec.md, or set "
                f"`skip_specs: true` in {layout.METADATA_FILE} if no behaviour changes."
            )
            entries = self._tree.entries(self._folder)
            files = (f"{self._folder}/{n}" for n in _CHANGE_FILES if entries.get(n) == "file")
            fix = None if has_files else self._fix_by_setting("skip_specs")
            yield finding("no-deltas", next(files, self._folder), FILE_START, message, fix)

    def _fix_by_setting(self, key: str) -> Fix | None:
        source = self._tree.read(self._metadata_path)
        if not source or key in source.text or self._tree.metadata(self._folder).problem:
            return None
        document = read_document(source.text)
        end = document.end_of(document.last_filled(1, len(document.lines)))
        return make_fix(f"Set `{key}: true`", self._metadata_path, end, f"\n{key}: true")

    def _check_tasks(self) -> Iterator[SpecFinding]:
        """Check the task files. The schema decides which rules apply, and is read if one fires."""
        texts = {}
        for path in self._tree.task_files(self._folder):
            source = self._tree.read(path)
            if source and (fault := unreadable_finding(path, source, compat=self._compat)):
                yield from [] if self._compat else [fault]
            elif source:
                texts[path] = tasks.as_openspec_reads(source.text) if self._compat else source.text
        unboxed = list(tasks.check_checkboxes(texts))
        if unboxed and self._tree.tracked_task_files(self._folder):
            yield from unboxed
        for path, text in texts.items():
            misnumbered = list(tasks.check_numbering(path, text))
            schema = self._tree.schema_of(self._folder) if misnumbered else None
            if schema and schema.is_built_in:
                yield from misnumbered
            if not self._compat:
                yield from tasks.check_counted(path, text)


def _skip_specs_finding(path: str, where: Range, has_files: bool) -> SpecFinding:
    if has_files:
        message = "`skip_specs` is set, but specs/ holds files. Remove the setting or the files."
        fix = make_fix("Remove `skip_specs`", path, where, "") if where != FILE_START else None
        return finding("skip-specs-with-deltas", path, where, message, fix)
    message = "`skip_specs` is set, so this change needs no delta."
    return finding("specs-skipped", path, where, message)


def _skip_key_range(text: str) -> Range:
    document = read_document(text)
    lines = (n for n, line in enumerate(document.lines, 1) if SKIP_KEY.match(line))
    return next(map(document.line_range, lines), FILE_START)


_CHANGE_FILES = (layout.PROPOSAL_FILE, layout.METADATA_FILE, layout.TASKS_FILE, "design.md")
_NEARLY_SPECS = ("spec", "delta", "deltas")
_NEARLY_SPEC_FILE = re.compile(r"/specs?\.(?:md|mdx|markdown|txt|md\.txt)$")
_EXPLAINS_NO_DELTAS = ("misplaced-delta", "unreadable-file")
_CLASHES = ("conflicting-operations", "duplicate-requirement")
_EMPTY_FILES = ("missing-delta-section", "empty-delta")
