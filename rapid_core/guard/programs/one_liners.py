"""Code given on the command line, bar Python's. Only plainly spelled file names are seen."""

import re

from rapid_core.guard.programs.call import ProgramCall
from rapid_core.guard.shell.state import Write
from rapid_core.guard.shell.values import UNKNOWN

_LONGEST = 100_000
_LONGEST_PATH = 500
_QUOTED = r"""(?:"[^"\n]*+"|'[^'\n]*+'|`[^`\n]*+`)"""
_VALUE = rf"(?:{_QUOTED}|\$?\b[A-Za-z_]\w*+(?![.(]))"
_ARGUMENT = r"process\.argv\[\d\]"
_PATH = rf"(?:[\w.]{{0,20}}\b(?:join|resolve)\((?:[^()]|\(\)){{0,500}}+\)|{_ARGUMENT}|{_VALUE})"
_BINDING = re.compile(rf"(\$?\b\w++)\s*+=\s*+({_PATH})")
_CALL = re.compile(rf"\b(\w++)(?:\s*+\(\s*+| ++)(?=({_PATH})(?:\s*+,\s*+({_PATH}))?)")
_PERL_OPEN = re.compile(
    rf"""\bopen\b[^,;]{{0,40}},\s*+["'](?:\+[<>]|>>?)\s*+(?:["']\s*+,\s*+({_VALUE})|([^"']++))"""
)
_AWK_OUTPUT = re.compile(rf"\bprintf?\b[^;}}\n>]{{0,500}}>>?\s*+\(?({_VALUE})")
_SED_OUTPUT = re.compile(r"(?:^|[;{}/\d$])[gIp\d]{0,4} ?[wW] +(\S[^\n]*)", re.MULTILINE)
_EDITOR_OUTPUT = re.compile(
    r"^[:%,$\d]{0,20}(?:w|wq|W|write|sav(?:eas)?)!? +(?:>> *)?(\S+)", re.MULTILINE
)
_EDITOR_SAVES = re.compile(
    r"(?:^|[|:]) ?(?:w|wq|wa|wqa|x|xa|write|update|up)!? ?(?:$|\|)|ZZ", re.MULTILINE
)
_SUBSTITUTION = re.compile(
    r"s([/|#,:@])((?:\\.|(?!\1)[^\\\n])++)\1(?:\\.|(?!\1)[^\\\n])*+\1g?[;\s]*+"
)
_PLAIN_PATTERN = re.compile(r"(?:[\w .^$/'\"=:,-]|\\[b<>./])++")
_QUERY = re.compile(r"\s*+(?:(?:select|explain|\.tables|\.schema|\.dump)\b[^;]*+[;\s]*+)++", re.I)

# What a function of Node, Perl, Ruby or PHP does, as the command that would do the same.
_ON_ONE = {
    **dict.fromkeys(
        (
            *("appendFile", "chmod", "createWriteStream", "file_put_contents", "touch"),
            *("truncate", "write", "writeFile", "writeTextFile", "outputFile"),
        ),
        ("touch", "--"),
    ),
    **dict.fromkeys(
        ("rm", "rm_f", "rm_r", "rm_rf", "rmdir", "rmtree", "remove_tree", "unlink"),
        ("rm", "-r", "--"),
    ),
    **dict.fromkeys(("mkdir", "mkdir_p"), ("mkdir", "--")),
    **dict.fromkeys(("exec", "system"), ("sh", "-c")),
}
_ON_TWO = {
    **dict.fromkeys(("copy", "copyFile", "cp", "cp_r"), ("cp", "--")),
    **dict.fromkeys(("move", "mv", "rename"), ("mv", "--")),
}


def script(call: ProgramCall) -> None:
    code = "\n".join(call.given.values("-e -E --eval -p --print -r"))
    if not code and call.operands in ([], ["-"]):
        code = call.stdin.text()
    elif not code:  # A script on disk, which may be `openspec` itself.
        call.run([UNKNOWN, *call.operands])
    code = code[:_LONGEST]
    call.shell.budget.spend(len(code) / 20)
    names = {f"process.argv[{number}]": word for number, word in enumerate(call.operands[:9], 1)}
    names["process.cwd()"] = "."
    for name, value in _BINDING.findall(code):
        names[name] = _text(value, names)[:_LONGEST_PATH]
    for match in _CALL.finditer(code):
        function = match[1].removesuffix("Sync")
        first, second = (_text(value, names) for value in match.groups("")[1:])
        is_stream = function == "write" and not code.endswith(("File.", "Bun."), 0, match.start())
        if "(" not in match[0] and call.name not in ("perl", "ruby"):
            continue
        if function in _ON_ONE and not is_stream:
            call.run([*_ON_ONE[function], first])
        elif function in _ON_TWO:
            call.run([*_ON_TWO[function], first, second])
        elif function in ("open", "fopen") and re.fullmatch(r"[wa]b?\+?|r\+", second):
            call.write(first)
    for value, inline in _PERL_OPEN.findall(code):
        call.write(inline or _text(value, names))


def awk(call: ProgramCall) -> None:
    names = dict(setting.partition("=")[::2] for setting in call.given.values("-v"))
    program = "".join(call.operands[:1])[:_LONGEST]
    call.shell.budget.spend(len(program) / 20)
    for value in _AWK_OUTPUT.findall(program):
        for name in call.operands[1:] if value == "FILENAME" else [_text(value, names)]:
            call.write(name)
    for line in re.findall(r'\bsystem\("([^"]*+)"\)', program):
        call.run_source(line)
    if "inplace" in call.given.values("-i --include"):
        for path in call.operands[not call.given.has("-f --file") :]:
            call.replace(path)


def sed(call: ProgramCall) -> None:
    scripts = call.given.values("-e --expression") or call.operands[:1]
    for text in scripts:
        # In `s/a/w b/`, the `w` is part of the replacement.
        rest = re.sub(r"\bs(\W)(?:(?:\\.|(?!\1)[^\\\n])*+\1){2}", "/", text[: _LONGEST // 50])
        for path in _SED_OUTPUT.findall(rest):
            call.write(path)
    if call.given.has("--follow-symlinks") and call.given.has("-i --in-place"):
        for path in call.operands:
            call.write(path)


def in_place(call: ProgramCall, path: str) -> None:
    """`sed -i` and `perl -i`. A project-wide rename leaves alone the files that lack the name."""
    located = call.shell.locate(path, follow=False)
    sought = _sought(call) if call.disk.kind(located) == "file" else []
    if sought and call.disk.zones.zone(located):
        content = call.disk.read(located)
        if not any(text in content for text in (UNKNOWN, *sought)):
            call.shell.foresee(Write(located, idle=True))
            return
    elif sought:
        call.shell.forecast.sweeps = True
    call.replace(path)


def sqlite(call: ProgramCall) -> None:
    statements = ";".join([*call.given.values("-cmd"), *(call.operands[1:] or [call.stdin.text()])])
    if call.operands and not _QUERY.fullmatch(statements):
        call.write(call.operands[0])


def editor(call: ProgramCall) -> None:
    """ed, ex and vi write only when told to."""
    files = [operand for operand in call.operands if not operand.startswith("+")]
    commands = [operand[1:] for operand in call.operands if operand.startswith("+")]
    typed = "\n".join([*call.given.values("-c --cmd"), *commands, call.stdin.text()])
    if _EDITOR_SAVES.search(typed) or (typed == UNKNOWN and not call.given.has("-R")):
        for path in files:
            call.write(path)
    for path in _EDITOR_OUTPUT.findall(typed):
        call.write(path)


def _sought(call: ProgramCall) -> list[str]:
    """If the script only substitutes plain text, some text that each substitution needs."""
    script = ";".join(call.given.values("-e --expression") or call.operands[:1]).strip()
    backs_up = any(call.given.values("-i -I --in-place"))
    prints_all = call.given.has("-p") if call.name != "sed" else not call.given.has("-n --quiet -f")
    if backs_up or not prints_all or len(script) > _LONGEST_PATH:
        return []
    call.shell.budget.spend(len(script) / 10)
    patterns = [pattern for _, pattern in _SUBSTITUTION.findall(script)]
    if _SUBSTITUTION.sub("", script) or not all(map(_PLAIN_PATTERN.fullmatch, patterns)):
        return []
    return [max(re.split(r"\\.|[.^]|\$\w*", pattern), key=len) for pattern in patterns]


def _text(value: str, names: dict[str, str]) -> str:
    """The string that an expression stands for."""
    if value[:1] in ("'", '"', "`"):
        return re.sub(
            r"[$#]\{([^}$#]*+)\}|\$\w+",
            lambda m: names.get(m[1] or m[0], UNKNOWN),
            value[1:-1][:_LONGEST_PATH],
        )
    if "(" in value and value not in names:
        parts = value[value.index("(") + 1 : -1].split(",")
        return "/".join(_text(part.strip(), names) for part in parts)
    return names.get(value, UNKNOWN)
