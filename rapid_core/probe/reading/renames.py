"""What a change only renames or moves, so that it is not taken for changed behaviour."""

import re
from collections import Counter
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import PurePosixPath
from typing import TypeVar

from rapid_core.probe.reading import code
from rapid_core.probe.reading.paths import is_code, is_source
from rapid_core.probe.reading.syntax import Node, parse
from rapid_core.workspace.diffs import FileDiff

T = TypeVar("T")
_MOST_COMPARISONS = 40_000


@dataclass(frozen=True)
class Renames:
    """Each table leads from the old to the new."""

    names: dict[str, str] = field(default_factory=dict)
    """Functions, classes, constants, attributes and modules."""
    parameters: dict[tuple[str, str], str] = field(default_factory=dict)
    """By the new name of their function, and their own old one."""
    files: dict[str, str] = field(default_factory=dict)
    tests: dict[tuple[str, str], tuple[str, str]] = field(default_factory=dict)
    """By path and name."""
    removed: frozenset[str] = frozenset()
    """What the product defined and no longer does, under any name."""


def code_renames(files: Sequence[FileDiff]) -> Renames:
    """All renames but those of tests, which are found with the help of these."""
    moved = moved_files(files)
    sources = [file for file in files if is_source(file.path)]
    old = _definitions([(file.path, file.before) for file in sources])
    new = _definitions([(file.path, file.after) for file in sources])
    gone = [name for name in old if name not in new]
    come = [name for name in new if name not in old]
    unsettled = {*gone, *come}
    tokens = {name: _tokens((old.get(name) or new[name])[0], unsettled) for name in unsettled}
    names = dict(pair_similar(gone, come, tokens.__getitem__, 0.7))
    parameters = {
        key: renamed
        for name, nodes in old.items()
        for key, renamed in _renamed_parameters(nodes, new.get(names.get(name, name), []))
    }
    modules = {_stem(a): _stem(b) for a, b in moved.items() if is_source(a)}
    deleted = {_stem(f.path) for f in sources if f.after is None and f.path not in moved}
    removed = frozenset({*gone, *deleted} - names.keys() - new.keys())
    names |= {a: b for a, b in modules.items() if a != b and a not in new}
    return Renames(names, parameters, moved, removed=removed)


def apply_renames(path: str, content: bytes, renames: Renames) -> bytes:
    """A file of the base, as it would be written with the new names."""
    wanted = {*renames.names, *(old for _, old in renames.parameters)}
    if not is_code(path) or not any(name.encode() in content for name in wanted):
        return content
    pieces, position = [], 0
    for node in parse(path, content).root.find("name", "characters"):
        if (renamed := _renamed(node, renames)) != node.text:
            pieces += [content[position : node.start], renamed.encode()]
            position = node.end
    return b"".join([*pieces, content[position:]])


def pair_similar(
    old: Sequence[T], new: Sequence[T], parts: Callable[[T], Sequence[Hashable]], least: float
) -> list[tuple[T, T]]:
    """Pairs that share at least that fraction of their parts, the closest first."""
    if len(old) * len(new) > _MOST_COMPARISONS:
        identical = {tuple(parts(item)): item for item in new}
        return [(a, identical.pop(key)) for a in old if (key := tuple(parts(a))) in identical]
    ours, theirs = ([Counter(parts(item)) for item in side] for side in (old, new))
    scores = [
        (-(a & b).total() / max(a.total(), b.total(), 1), i, j)
        for i, a in enumerate(ours)
        for j, b in enumerate(theirs)
        if min(a.total(), b.total()) >= least * max(a.total(), b.total())
    ]
    pairs: dict[int, int] = {}
    for score, i, j in sorted(scores):
        if -score >= least and i not in pairs and j not in pairs.values():
            pairs[i] = j
    return [(old[i], new[j]) for i, j in pairs.items()]


def moved_files(files: Sequence[FileDiff]) -> dict[str, str]:
    """The new path of each deleted file that shares half of its lines with an added one."""

    def lines(file: FileDiff) -> list[bytes]:
        return [
            s for line in (file.before or file.after or b"").splitlines() if (s := line.strip())
        ]

    deleted = [file for file in files if file.after is None]
    added = [file for file in files if file.before is None]
    return {old.path: new.path for old, new in pair_similar(deleted, added, lines, 0.5)}


def _definitions(files: Sequence[tuple[str, bytes | None]]) -> dict[str, list[Node]]:
    """What others can refer to by name: all but local variables and functions."""
    found: dict[str, list[Node]] = {}
    for path, content in files:
        for node in parse(path, content or b"").root.find("function", "class", "assignment"):
            left, right = node.child("target"), node.child("assigned")
            if right and right.kind in ("function", "class"):
                continue
            is_attribute = left and re.fullmatch(r"(?:self|this)\.#?\w+", left.text)
            if is_attribute or not node.enclosing("function"):
                found.setdefault(code.last_name(left) or code.name_of(node), []).append(node)
    found.pop("", None)
    return found


def _tokens(definition: Node, unsettled: set[str]) -> list[str]:
    """What it is made of, but for the names that may have been renamed with it."""
    blank = unsettled | {parameter.name.text for parameter in code.parameters(definition)}
    leaves = definition.find("name", "characters", "number", "constant", "binary")
    texts = (node.operator or node.text for node in leaves)
    return [definition.kind, *("" if text in blank else text for text in texts)]


def _renamed_parameters(old: list[Node], new: list[Node]) -> Iterator[tuple[tuple[str, str], str]]:
    for before, after in zip(old, new, strict=False):
        were, are = ([p.name.text for p in code.parameters(node)] for node in (before, after))
        if len(were) == len(are):
            for a, b in zip(were, are, strict=True):
                if a not in are and b not in were:
                    yield (code.called_name(after), a), b


def _renamed(node: Node, renames: Renames) -> str:
    if node.kind == "characters":
        return _renamed_reference(node, renames.names)
    if node.parent.kind == "keyword_argument" and node.role == "name":
        called = code.last_name(node.enclosing("call"))
        key = (renames.names.get(called, called), node.text)
        return renames.parameters.get(key, node.text)
    return renames.names.get(node.text, node.text)


def _renamed_reference(characters: Node, names: Mapping[str, str]) -> str:
    """Strings name code only in imports and where they are patched in. Others are data."""
    user = characters.enclosing("call", "import", "export_statement")
    if not user or not re.fullmatch(r"[\w./@-]+", characters.text):
        return characters.text
    if user.kind == "call" and not re.search(
        r"patch|attr$|spyOn|[mM]ock|require|import", code.dotted(user) or user.text_of("function")
    ):
        return characters.text
    return re.sub(r"[\w-]+", lambda word: names.get(word[0], word[0]), characters.text)


def _stem(path: str) -> str:
    """The name by which a module is imported."""
    file = PurePosixPath(path)
    return file.parent.name if file.stem in ("__init__", "index") else file.stem
