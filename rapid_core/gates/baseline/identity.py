"""What makes two findings the same: all that tells two apart, and nothing that varies by itself.

An `Identity` is digests, so that a baseline gives away no message or test parameter.
"""

import hashlib
import re
from functools import lru_cache
from itertools import chain
from typing import NamedTuple

from rapid_core.gates.parsers.sources import without_root
from rapid_core.gates.results import UNREAD, Finding, GateResult

# Parts of a message that differ between two runs over the same fault.
_VOLATILE = [
    (re.compile(pattern), stand_in)
    for pattern, stand_in in (
        (r"(?i)(?:(?<![\w.])(?:/private)?/(?:tmp|var/folders)|\\Temp)[/\\][^\s'\"`)]+", "<temp>"),
        (r"(?<![\w.:/>])/(?:[\w.@+-]+/){2,}|\b[A-Z]:\\(?:[^\\\s]+\\)+", "<folder>/"),
        (r"\btmp(?=[a-z_]{0,7}\d)[a-z0-9_]{8}\b", "<temp>"),
        (r"(?i)\b(lines?|col|column|row)([ :=]+)\d+(?:(?:[-:]|, | and | to )\d+)*", r"\1\2#"),
        (r"(\.[A-Za-z]\w{0,5})(?:(?::\d+){1,4}|:\[\d+[,:]\d+\]|\(\d+,\d+\))", r"\1:#"),
        (r"\b0x[0-9a-fA-F]{6,}\b", "0x#"),
        (r"(?<![\w.'\"`])\d+(?:\.\d+)? ?(?:[nµum]?s|secs?|(?:milli)?seconds)\b", "#s"),
        (r"\b\d{4}-\d\d-\d\d[T ]\d\d:\d\d:\d\d(?:[.,]\d+)?", "<time>"),
    )
]
_MAY_BE_VOLATILE = re.compile(r"[/\\]|(?<!\w)\d|tmp")  # Each of those has one of these.
# In how a test fails, these also differ between two days or two machines.
_CIRCUMSTANCES = re.compile(
    r"\d{4}-\d\d-\d\d|\b\d{9,}(?:\.\d+)?|\b(?:date|datetime)\([^)]*\)|(?i:errno|winerror)[ :=-]+\d+"
    r"|(?<=[\w\]]:)\d{4,5}\b|[^\s'\"]*/[^\s'\"]*\.\.\.[^\s'\"]*|[^\s'\"]*\.\.\.[^\s'\"]*/[^\s'\"]*"
)
_IS_MEASURED = re.compile(
    r"(?i)\btoo[ -](?!few|short|small|low)|exceed|\bmax(?:imum)?\b|\blimit|complexity|\b\d+ ?> ?\d"
    r"|\b(?:longer|more|greater|larger|higher) than \d|\bis \d+ characters"
)
_NUMBER = re.compile(r"""`[^`]*`|(?<!\w)'[^']*'|"[^"]*"|(?<![\w.])(\d{1,9})(?:\.\d+)?(?!\w)""")
_DETAIL = re.compile(r"""`[^`]*`|(?<!\w)'[^']*'(?!\w)|"[^"]*"|(?<![\w.])\d+(?:\.\d+)?(?!\w)""")
_DOTTED_NAME = re.compile(r"[\w$]+(?:\.[\w$]+)*")
_LIST = re.compile(r"<detail>(?:(?:,| and|, and) <detail>)+")
# ESLint says what sort of function it is, and mypy which of its annotations are missing.
_A_FUNCTION = re.compile(
    r"(?i)\b(?:(?:arrow|async|generator|private|static) )*(?:function|method|constructor)"
    r"(?: <detail>(?: of <detail>)?| \(unknown\))?"
)
_UNTYPED = re.compile(r"^(Function is missing a) (return )?(type annotation)( for [a-z ]+s)?")
_PLURAL = re.compile(r"((?:<detail>|#)(?: \w+)??)s\b")
# What a tool guesses was meant depends on other code.
_SUGGESTION = re.compile(r"""(?i)[.;,]? \(?(?:did you mean|maybe) [`'"].*\?\)?|\.$""")
_NAMES_A_FILE = re.compile(r"(?i)file|module|package|import")
_PYTHON_TEST = re.compile(r"((?:\w+\.)*?(?:test\w*|\w+_tests?))\.([A-Z]\w*\..*)", re.DOTALL)
_LONGEST_CAUSE = 200


class Identity(NamedTuple):
    path: str
    """The file that it is in; for a test, the test's own file. Empty if there is none."""
    id: str
    """Of its rule and message, or a test's id, without that file's name or any `details`."""
    how: str = ""
    """Digests of how it fails, joined by dots and ever finer. A baseline may hold the first few.

    For a message, the first is each of its `details`, by `name_digest`.
    """
    measure: int = 0
    """What the message measures, such as a line's length. A lower one is the same finding."""


def identify(finding: Finding, root: str) -> Identity:
    """`root` is the project's folder, which a message may mention."""
    if finding.test:
        cause = _CIRCUMSTANCES.sub("#", stable_message(_anywhere(finding.cause, root)))
        identity = identify_test(finding.test)
        cause = _without_file(cause, identity.path).removeprefix("AssertionError: ")
        words = re.findall(r"-?\w+", cause[:_LONGEST_CAUSE])
        # Sorted, since a set's items come in any order.
        how = (finding.suite, words[:1], sorted(words))
        return identity._replace(how=".".join(short_digest(part, 6) for part in how))
    return _identify_report(finding.path or "", finding.rule, _anywhere(finding.message, root))


def _identify_report(path: str, rule: str, message: str) -> Identity:
    message = stable_message(message)
    if rule == UNREAD:
        words = _without_file(message, path).split()
        return Identity(path, short_digest((UNREAD, words[:2])), short_digest(words, 6))
    # rustc names a lint only the first time that it fires, so which finding has it can change.
    is_rustc_lint = path.endswith(".rs") and re.fullmatch(r"[a-z_]+", rule)
    is_in_message = message.endswith(f"/{rule}]")
    return identify_message(path, "" if is_rustc_lint or is_in_message else rule, message)


def identify_test(test: str) -> Identity:
    file, separator, name = test.partition("::")
    if separator and re.search(r"\.\w+$", file):
        return Identity(file, short_digest(name))
    if dotted := _PYTHON_TEST.fullmatch(test):
        return Identity(f"{dotted[1].replace('.', '/')}.py", short_digest(dotted[2]))
    return Identity("", short_digest(test))


def identify_message(path: str, rule: str, message: str) -> Identity:
    """`message` has been through `stable_message`."""
    return Identity(path, *_read_message(rule, _without_file(message, path)))


@lru_cache(maxsize=8192)
def _read_message(rule: str, message: str) -> tuple[str, str, int]:
    """All of an `Identity` but its path."""
    message, measure = _SUGGESTION.sub("", message), 0
    if _IS_MEASURED.search(message):  # The measure is over its limit, so it is the largest number.
        measure = max(map(int, filter(None, _NUMBER.findall(message))), default=0)
        message = _NUMBER.sub(lambda found: "#" if found[1] else found[0], message)
    kind = wording(message)
    if untyped := _UNTYPED.match(kind):
        kind, measure = _UNTYPED.sub(r"\1 \3", kind), int(not (untyped[2] or untyped[4]))
    measure = measure or sum(each.count("<") - 1 for each in _LIST.findall(kind))
    kind = _A_FUNCTION.sub("function", _LIST.sub("<detail>", kind))
    kind = _PLURAL.sub(r"\1", kind)
    how = "".join(map(name_digest, details(message)))
    # The empty part after the details is the one that a baseline may leave out.
    return short_digest((rule, kind)), how and f"{how}.", measure


def wording(message: str) -> str:
    """A message without its `details`, which could be any word."""
    return _DETAIL.sub("<detail>", message)


def details(message: str) -> list[str]:
    """The names, types and numbers in a message, which may change while the fault stays."""
    texts = (text.strip("`'\"").lstrip(".") or text for text in _DETAIL.findall(message))
    parts = (text.split(".") if _DOTTED_NAME.fullmatch(text) else [text] for text in texts)
    return [*chain.from_iterable(parts)]


def failure_digests(result: GateResult) -> list[str]:
    """A digest of each thing that is wrong in a result, the same in any checkout and on any day."""
    wrong = (*result.findings, *(line for line in result.unread if line.severity == "error"))
    identities = (identify(found, result.folder) for found in wrong)
    return sorted(short_digest((i.path, i.id, i.how.rpartition(".")[0]), 16) for i in identities)


@lru_cache(maxsize=8192)
def stable_message(message: str) -> str:
    for pattern, stand_in in _VOLATILE if _MAY_BE_VOLATILE.search(message) else ():
        message = pattern.sub(stand_in, message)
    return message


def short_digest(value: object, length: int = 12) -> str:
    return hashlib.sha256(ascii(value).encode()).hexdigest()[:length]


@lru_cache(maxsize=1024)
def name_digest(name: str) -> str:
    """Begins with a colon, so that several can be written in a row."""
    return f":{short_digest(name, 6)}"


def _anywhere(text: str, root: str) -> str:
    """The text as it would be in any checkout."""
    return without_root(text, root, "/any/checkout") if len(root) > 1 else text


def _without_file(text: str, path: str) -> str:
    """The text as it would be whatever the file, or its module, were called."""
    name = path.rpartition("/")[2]
    stem = name.rpartition(".")[0] or name
    if not stem or stem not in text:
        return text
    module = path.removesuffix(name) + stem
    names = [f"<folder>/{name}", path, name]
    if _NAMES_A_FILE.search(text):  # A variable may be called like its file.
        names += (f"{quote}{stem}{quote}" for quote in "'\"`")
    if "/" in module:
        names += [module.replace("/", "."), module.removeprefix("src/").replace("/", ".")]
    spellings = "|".join(map(re.escape, sorted(set(names) - {stem}, key=len, reverse=True)))
    return re.sub(rf"(?<![\w.])(?:{spellings})(?!\w)", "<file>", text)
