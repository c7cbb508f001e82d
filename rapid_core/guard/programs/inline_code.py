"""Code given on the command line, in which only plainly spelled file names are seen."""

import re

from rapid_core.guard.programs.program import ProgramCall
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

WRITE_MODE = re.compile(r"[wax][bt+]{0,2}(?::\w+)?|r[bt]?\+b?")

# The functions of Python, Node, Perl, Ruby and PHP that change files, under the command that does
# the same and the number of paths that it takes.
_FILE_FUNCTIONS = {
    ("touch --", 1): "appendFile chmod createWriteStream file_put_contents outputFile symlink_to "
    "touch truncate write_bytes write_text writeFile writeTextFile",
    ("rm -r --", 1): "remove_tree rm rm_f rm_r rm_rf rmdir rmtree unlink",
    ("mkdir --", 1): "makedirs mkdir mkdir_p",
    ("cp --", 2): "copy copy2 copyFile copyfile cp cp_r",
    ("cp -T --", 2): "copytree",
    ("mv --", 2): "move mv rename renames",
    ("ln -s --", 2): "symlink",
}
_COMMANDS = {name: key for key, names in _FILE_FUNCTIONS.items() for name in names.split()}


def run_file_function(call: ProgramCall, name: str, args: list[str]) -> None:
    """Foresee what a function does, if it is one that changes files."""
    if name in _COMMANDS:
        command, count = _COMMANDS[name]
        call.run([*command.split(), *args[:count]])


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
        if "(" not in match[0] and call.name not in ("perl", "ruby"):
            continue
        opens = function in ("open", "fopen") and WRITE_MODE.fullmatch(second)
        if opens or (function == "write" and code.endswith(("File.", "Bun."), 0, match.start())):
            call.write(first)
        elif function in ("exec", "system"):
            call.run_source(first)
        else:
            run_file_function(call, function, [first, second])
    for value, inline in _PERL_OPEN.findall(code):
        call.write(inline or _text(value, names))


def awk(call: ProgramCall) -> None:
    names = dict(setting.partition("=")[::2] for setting in call.given.values("-v"))
    program = "".join(call.operands[:1])[:_LONGEST]
    call.shell.budget.spend(len(program) / 20)
    for value in _AWK_OUTPUT.findall(program):
        call.write(*call.operands[1:] if value == "FILENAME" else [_text(value, names)])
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
        call.write(*_SED_OUTPUT.findall(rest))
    if call.given.has("--follow-symlinks") and call.given.has("-i --in-place"):
        call.write(*call.operands)


def in_place(call: ProgramCall, path: str) -> None:
    """Foresee `sed -i` or `perl -i` on a file. Replacing text that it lacks is an idle write."""
    located = call.shell.locate(path, follow=False)
    sought = _texts_sought(call) if call.disk.kind(located) == "file" else []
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
    """Foresee the writes of ed, ex and vi, which save only when told to."""
    files = [operand for operand in call.operands if not operand.startswith("+")]
    commands = [operand[1:] for operand in call.operands if operand.startswith("+")]
    typed = "\n".join([*call.given.values("-c --cmd"), *commands, call.stdin.text()])
    if _EDITOR_SAVES.search(typed) or (typed == UNKNOWN and not call.given.has("-R")):
        call.write(*files)
    call.write(*_EDITOR_OUTPUT.findall(typed))


def _texts_sought(call: ProgramCall) -> list[str]:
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
