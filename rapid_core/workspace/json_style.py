"""Writing JSON as the project's formatter would: Prettier, Biome, Deno and their kin.

Their settings are only read. Running a formatter would run the project's code.
"""

import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from rapid_core.workspace.files import stored_size
from rapid_core.workspace.globs import matcher

_BIOME = ("biome.json", "biome.jsonc")
_SETTINGS = (".prettierrc*", "prettier.config.*", ".oxfmtrc.json*", *_BIOME, "*dprint.json*")
_MANIFESTS = ("deno.json", "deno.jsonc", "package.json")
_EXAMPLES = (*_BIOME, "*dprint.json*", "deno.json*", "tsconfig.json", "package.json")
# What only other files than JSON follow.
_ELSEWHERE = r"""["']?(?:overrides|javascript|typescript|css|markdown)["']?\s*:\s*[\[{]"""
_KEYS = {
    "tabs": "useTabs|indentStyle|indent_style",
    "size": "tabWidth|indentWidth|indent_size",
    "width": "printWidth|lineWidth|max_line_length",
    "newline": "endOfLine|lineEnding|newLineKind|end_of_line",
}


class JsonStyle(NamedTuple):
    indent: str = "  "
    newline: str = "\n"
    width: int = 80
    tab_width: int = 2
    is_enforced: bool = False
    """Whether the project has a formatter, and not only habits."""

    def content(self, value: Any) -> bytes:
        """A whole file."""
        return (self.spell(value) + self.newline).encode(errors="backslashreplace")

    def spell(self, value: Any, margin: str = "", beside: int = 0) -> str:
        """`margin` indents the value's line, and `beside` more columns of that line are taken.

        An object has a line for each key. A list of plain values has one line, if that fits.
        """
        line = json.dumps(value, ensure_ascii=False)
        if not (value and isinstance(value, dict | list | tuple)):
            return line
        if is_plain_list(value) and self.fits(line, margin, beside):
            return line
        members = (
            [(f"{json.dumps(key, ensure_ascii=False)}: ", item) for key, item in value.items()]
            if isinstance(value, dict)
            else [("", item) for item in value]
        )
        inner = margin + self.indent
        rows = (
            self.newline + inner + label + self.spell(item, inner, len(label) + (n < len(members)))
            for n, (label, item) in enumerate(members, 1)
        )
        return line[0] + ",".join(rows) + self.newline + margin + line[-1]

    def fits(self, text: str, margin: str, beside: int) -> bool:
        return len(margin.expandtabs(self.tab_width)) + beside + len(text) <= self.width


def is_plain_list(value: Any) -> bool:
    return isinstance(value, list | tuple) and not any(
        item and isinstance(item, dict | list | tuple) for item in value
    )


def json_style(*folders: Path) -> JsonStyle:
    """The style of these folders, such as a project's and then its repository's.

    A formatter's settings prevail over .editorconfig, and that over the look of a JSON file.
    """
    own = [_without_others(text) for text in _texts(folders, _SETTINGS)]
    for manifest in _texts(folders, _MANIFESTS):
        own += re.findall(r'"(?:prettier|oxfmt|fmt)"\s*:\s*(\{[^{}]*|"[^"]*")', manifest)
    sources = [*own, *map(_editorconfig_for_json, _texts(folders, (".editorconfig",)))]
    found = {name: _setting(sources, keys) for name, keys in _KEYS.items()}
    indents = (re.match(r'[^{]*\{\r?\n([ \t]+)"', text) for text in _texts(folders, _EXAMPLES))
    default = "\t" if any(_texts(folders, _BIOME)) else "  "
    example = next((each[1] for each in indents if each), default)
    size = int(found["size"]) if found["size"].isdecimal() else len(example.expandtabs(2))
    has_tabs = found["tabs"] in ("true", "tab") if found["tabs"] else example == "\t"
    is_named = any("prettier" in text for text in _texts(folders, (".pre-commit-config.yaml",)))
    return JsonStyle(
        indent="\t" if has_tabs else " " * size,
        newline="\r\n" if found["newline"] == "crlf" else "\n",
        width=int(found["width"]) if found["width"].isdecimal() else 80,
        tab_width=size,
        is_enforced=bool(own) or is_named or any(_texts(folders, ("deno.json*",))),
    )


def biome_misreads_front_matter(folder: Path) -> bool:
    """Whether Biome formats this folder's Markdown, and takes front matter for prose."""
    has_prettier = any(_texts((folder,), (".prettierrc*", "prettier.config.*")))
    settings = _texts((folder,), _BIOME)
    return not has_prettier and any(not re.search(r'"frontmatter":\s*true', s) for s in settings)


def _texts(folders: tuple[Path, ...], patterns: tuple[str, ...]) -> Iterator[str]:
    for folder in dict.fromkeys(folders):
        for file in (file for pattern in patterns for file in sorted(folder.glob(pattern))):
            if stored_size(file):
                yield file.read_text("utf-8-sig", errors="replace")


def _setting(sources: list[str], keys: str) -> str:
    """The value in the first source that has one. There, a later one is the more specific."""
    pattern = rf"""\b(?:{keys})["']?\s*[:=]\s*["']?([a-z]+|\d{{1,4}})"""
    values = (re.findall(pattern, text) for text in sources)
    return next((each[-1] for each in values if each), "")


def _without_others(settings: str) -> str:
    """A formatter's settings, in any syntax, without comments and the parts for other files."""
    text = re.sub(r"(?m)^\s*(?://|#).*", "", settings)
    text = re.sub(r"(?m)^(?:overrides:\s*\n(?:[ -].*\n?)*|\[\[overrides[\s\S]*)", "", text)
    while part := re.search(_ELSEWHERE, text):
        depth, end = 1, part.end()
        while depth and end < len(text):
            depth, end = depth + (text[end] in "[{") - (text[end] in "]}"), end + 1
        text = text[: part.start()] + text[end:]
    return text


def _editorconfig_for_json(text: str) -> str:
    sections = re.findall(r"(?m)^\[(.*)\]\s*\n((?:(?!\[).*\n?)*)", re.sub(r"(?m)^[#;].*", "", text))
    return "\n".join(
        body.lower() for glob, body in sections if matcher((glob.replace("**.", "*."),))("any.json")
    )
