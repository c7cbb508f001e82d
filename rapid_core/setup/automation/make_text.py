"""A Makefile's variables and functions, as far as they can be worked out without a run."""

import itertools
import re
from collections.abc import Iterator, Mapping

from rapid_core.setup.automation.step import UNKNOWN

_LONGEST_TEXT, _DEEPEST, _MOST_REFERENCES = 10_000, 12, 2_000
_CLOSERS = {"(": ")", "{": "}"}


def expand(text: str, variables: Mapping[str, str]) -> str:
    """`$(shell …)` is left to the shell that reads the line."""
    return _expand(text, variables, 0, itertools.count())


def stem_of(pattern: str, word: str) -> str:
    """What `%` stands for, if the word fits the pattern."""
    start, mark, end = pattern.partition("%")
    fits = mark and word.startswith(start) and word[len(start) :].endswith(end)
    return word[len(start) : len(word) - len(end)] if fits else ""


def _expand(text: str, variables: Mapping[str, str], depth: int, work: Iterator[int]) -> str:
    def inner(part: str, **more: str) -> str:
        return _expand(part, {**variables, **more} if more else variables, depth + 1, work)

    def value(reference: str) -> str:
        if depth > _DEEPEST or next(work) > _MOST_REFERENCES:
            return UNKNOWN
        function, _, rest = reference.partition(" ")
        match function, _split(rest):
            case _ if not rest or not re.fullmatch("[a-z-]+", function):
                return variable(inner(reference))
            case "shell", _:
                return f"$({inner(rest)})"
            case "foreach", [name, words, *body]:
                turns = ({name.strip(): word} for word in inner(words).split())
                return " ".join(inner(",".join(body), **each) for each in turns)
            case "call", [name, *arguments]:
                given = {str(i): inner(each) for i, each in enumerate(arguments, 1)}
                return inner(variables.get(name.strip(), UNKNOWN), **given)
            case _, arguments:
                return _call(function, list(map(inner, arguments)))
        return UNKNOWN

    def variable(name: str) -> str:
        if found := re.fullmatch(r"([\w@.-]+):([^=]*)=(.*)", name):
            old, new = (each if "%" in found[2] else f"%{each}" for each in found.groups()[1:])
            return _call("patsubst", [old, new, variable(found[1])])
        return inner(variables.get(name, "" if re.fullmatch(r"[\w.-]+", name) else UNKNOWN))

    done = ""
    while "$" in text[:-1] and len(done) < _LONGEST_TEXT:
        before, _, text = text.partition("$")
        end = _end(text)
        reference, text = text[1 : end - 1] if end > 1 else text[0], text[end:]
        done += before + ("$" if reference == "$" else value(reference))
    return (done + text)[:_LONGEST_TEXT]


def _end(text: str) -> int:
    """The length of the bracket, or else the one letter, that the text begins with."""
    depth = 0
    for at, letter in enumerate(text if text[0] in _CLOSERS else "", 1):
        depth += (letter == text[0]) - (letter == _CLOSERS[text[0]])
        if not depth:
            return at
    return 1


def _split(text: str) -> list[str]:
    """A function's arguments."""
    parts, depth = [""], 0
    for letter in text:
        depth += (letter in "({") - (letter in ")}")
        if letter == "," and not depth:
            parts.append("")
        else:
            parts[-1] += letter
    return parts


def _call(function: str, arguments: list[str]) -> str:
    match function, arguments:
        case "info" | "warning", _:
            return ""
        case "strip" | "wildcard" | "sort" | "abspath" | "realpath", [text]:
            return text.strip()
        case _, [first, *_] if UNKNOWN in first:
            return UNKNOWN
        case "if", [condition, chosen, *otherwise]:
            return chosen if condition.strip() else ",".join(otherwise)
        case "or", choices:
            return next(filter(str.strip, choices), "")
        case "subst", [old, new, text] if old:
            return text.replace(old, new)[:_LONGEST_TEXT]
        case "addprefix", [prefix, words]:
            return _call("patsubst", ["%", f"{prefix}%", words])
        case "patsubst", [old, new, words]:
            stems = ((word, stem_of(old.strip(), word)) for word in words.split())
            return " ".join(new.replace("%", stem) if stem else word for word, stem in stems)
    return UNKNOWN
