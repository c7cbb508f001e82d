"""Telling a program's options from its operands, knowing only the options that matter."""

import fnmatch
from typing import NamedTuple

_LONGEST_CLUSTER = 40


class ParsedArgs(NamedTuple):
    """A parsed command line. Methods take option names separated by spaces."""

    options: list[tuple[str, str]]
    operands: list[str]

    def has(self, names: str) -> bool:
        return bool(self.values(names))

    def values(self, names: str) -> list[str]:
        wanted = names.split()
        return [value for name, value in self.options if name in wanted]

    def value(self, names: str, default: str = "") -> str:
        return (self.values(names) or [default])[-1]

    def number(self, names: str, default: int) -> int:
        text = self.value(names)
        return int(text[:6]) if text.isdecimal() else default


def parse(
    args: list[str],
    *,
    valued: str = "",
    attached: str = "",
    flags: str = "",
    in_order: bool = False,
) -> ParsedArgs:
    """Parse as getopt does, taking any option that is not named to be a flag.

    A `valued` option takes the rest of its word, or else the next; an `attached` one only the
    rest. `flags` need naming only if spelled like `-write`. `in_order` stops at an operand.
    """
    takes_value, takes_rest = valued.split(), attached.split()
    whole = {*takes_value, *flags.split()}
    given, words = ParsedArgs([], []), iter(args)
    for word in words:
        name, equals, value = word.partition("=")
        if word == "--":
            given.operands.extend(words)
        elif not word.startswith("-") or word == "-":
            given.operands.extend([word, *words] if in_order else [word])
        elif word.startswith("--") or (len(name) > 2 and name in whole):
            takes_next = name in takes_value and not equals
            given.options.append((name, next(words, "") if takes_next else value))
        else:
            for end, letter in enumerate(word[1:_LONGEST_CLUSTER], start=2):
                name, rest = f"-{letter}", word[end:]
                if name in takes_value or name in takes_rest:
                    takes_next = name in takes_value and not rest
                    given.options.append((name, next(words, "") if takes_next else rest))
                    break
                given.options.append((name, ""))
    return given


def is_selected(names: list[str], included: list[str], excluded: list[str]) -> bool:
    """Whether a file passes `--include` and `--exclude` globs, under any of its names."""

    def matches(globs: list[str]) -> bool:
        return any(fnmatch.fnmatchcase(name, glob[:200]) for glob in globs[:50] for name in names)

    return (not included or matches(included)) and not matches(excluded)
