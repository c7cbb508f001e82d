"""Code given on the command line, bar Python's. Only plainly spelled file names are seen."""

import re

from rapid_core.guard.programs.call import Call
from rapid_core.guard.shell.values import UNKNOWN

_LONGEST = 100_000
_QUOTED = r"""(?:"[^"\n]*+"|'[^'\n]*+'|`[^`\n]*+`)"""
_VALUE = rf"(?:{_QUOTED}|\$?\b[A-Za-z_]\w*+(?![.(]))"
_PATH = rf"(?:[\w.]{{0,20}}\b(?:join|resolve)\([^()]{{0,500}}\)|{_VALUE})"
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


def script(call: Call) -> None:
    code = "\n".join(call.given.values("-e -E --eval -p --print -r"))
    if not code and call.operands in ([], ["-"]):
        code = call.stdin.text()
    code = code[:_LONGEST]
    call.shell.budget.spend(len(code) / 20)
    names = {name: _text(value, {}) for name, value in _BINDING.findall(code)}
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


def awk(call: Call) -> None:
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


def sed(call: Call) -> None:
    scripts = call.given.values("-e --expression") or call.operands[:1]
    for text in scripts:
        # In `s/a/w b/`, the `w` is part of the replacement.
        rest = re.sub(r"\bs(\W)(?:(?:\\.|(?!\1)[^\\\n])*+\1){2}", "/", text[: _LONGEST // 50])
        for path in _SED_OUTPUT.findall(rest):
            call.write(path)
    if call.given.has("--follow-symlinks") and call.given.has("-i --in-place"):
        for path in call.operands:
            call.write(path)


def editor(call: Call) -> None:
    """ed, ex and vi write only when told to."""
    files = [operand for operand in call.operands if not operand.startswith("+")]
    commands = [operand[1:] for operand in call.operands if operand.startswith("+")]
    typed = "\n".join([*call.given.values("-c --cmd"), *commands, call.stdin.text()])
    if _EDITOR_SAVES.search(typed) or (typed == UNKNOWN and not call.given.has("-R")):
        for path in files:
            call.write(path)
    for path in _EDITOR_OUTPUT.findall(typed):
        call.write(path)


def _text(value: str, names: dict[str, str]) -> str:
    """The string that an expression stands for."""
    if value[:1] in ("'", '"', "`"):
        return re.sub(r"[$#]\{[^}$#]*+\}|\$\w+", UNKNOWN, value[1:-1])
    if "(" in value:
        parts = value[value.index("(") + 1 : -1].split(",")
        return "/".join(_text(part.strip(), names) for part in parts)
    return names.get(value, UNKNOWN)
