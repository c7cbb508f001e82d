"""Python given on the command line: the paths that its text hands to functions that write."""

import ast
import contextlib
import itertools
import posixpath
import warnings

from rapid_core.guard.programs.call import ProgramCall
from rapid_core.guard.shell.values import UNKNOWN, Result, Stream, replaced

Values = list[str]  # What an expression may be; for a list, what its items are.

_LONGEST = 100_000
_MOST_VALUES = 50
_REMOVE, _TOUCH, _MAKE = ("rm", "-r", "--"), ("touch", "--"), ("mkdir", "--")
_MOVE, _COPY = ("mv", "--"), ("cp", "--")
# What each function does, as the command that would do the same, and how many paths it takes.
_FUNCTIONS = {
    **dict.fromkeys(("os.remove", "os.rmdir", "os.unlink", "shutil.rmtree"), (_REMOVE, 1)),
    **dict.fromkeys(("os.chmod", "os.truncate"), (_TOUCH, 1)),
    **dict.fromkeys(("os.makedirs", "os.mkdir"), (_MAKE, 1)),
    **dict.fromkeys(("os.rename", "os.renames", "os.replace", "shutil.move"), (_MOVE, 2)),
    **dict.fromkeys(("shutil.copy", "shutil.copy2", "shutil.copyfile"), (_COPY, 2)),
    **dict.fromkeys(("os.popen", "os.system"), (("sh", "-c"), 1)),
    "os.symlink": (("ln", "-s", "--"), 2),
    "shutil.copytree": (("cp", "-T", "--"), 2),
}
_PATH_METHODS = {
    **dict.fromkeys(("chmod", "symlink_to", "touch", "write_bytes", "write_text"), (_TOUCH, 1)),
    **dict.fromkeys(("rmdir", "unlink"), (_REMOVE, 1)),
    **dict.fromkeys(("rename", "replace"), (_MOVE, 2)),
    "mkdir": (_MAKE, 1),
}
_JOINING = ("Path", "pathlib.Path", "os.path.join", "str", "os.path.abspath", "os.path.realpath")
_PATH_KEYWORDS = ("file", "name", "path", "src", "dst")
_SAME_ITEMS = ("list", "sorted", "set", "tuple")


def python(call: ProgramCall) -> Result:
    # What follows `-c CODE` or `-m MODULE` is the program's, whatever it looks like.
    for option, value in call.given.options:
        rest = call.args[call.args.index(value) + 1 :] if value in call.args else call.operands
        if option == "-m":
            return call.run([value.partition(".__main__")[0], *rest])
        if option == "-c":
            return _follow(call, value, [option, *rest])
    if call.operands[:1] in ([], ["-"]):
        return _follow(call, call.stdin.text(), call.operands)
    if written := call.disk.written(call.shell.locate(call.operands[0])):
        return _follow(call, written.text(), call.operands)
    return call.run([UNKNOWN, *call.operands])


def _follow(call: ProgramCall, code: str, argv: list[str]) -> Result:
    call.shell.budget.spend(min(len(code), _LONGEST) / 20)
    unparsable = (SyntaxError, ValueError, MemoryError, RecursionError)
    with contextlib.suppress(*unparsable), warnings.catch_warnings(action="ignore"):
        _Reader(call.within(""), argv).visit(
            ast.parse(code[:_LONGEST].replace(UNKNOWN, "_unknown_"))
        )
    return Result(None, Stream())


class _Reader(ast.NodeVisitor):
    def __init__(self, call: ProgramCall, argv: list[str]) -> None:
        self._call, self._argv = call, argv
        self._names: dict[str, Values] = {}
        self._containers: dict[str, ast.expr] = {}
        self._imported: dict[str, str] = {}
        self._functions: dict[str, ast.FunctionDef] = {}

    def visit_Import(self, node: ast.Import) -> None:
        self._imported |= {x.asname: x.name for x in node.names if x.asname}

    def visit_ImportFrom(self, node: ast.ImportFrom) -> None:
        self._imported |= {x.asname or x.name: f"{node.module}.{x.name}" for x in node.names}

    def visit_FunctionDef(self, node: ast.FunctionDef) -> None:
        self._functions[node.name] = node

    def visit_Assign(self, node: ast.Assign) -> None:
        self.visit(node.value)
        self._bind(node.targets[0], node.value)

    def visit_AnnAssign(self, node: ast.AnnAssign | ast.NamedExpr) -> None:
        if node.value:
            self.visit_Assign(ast.Assign([node.target], node.value))

    visit_NamedExpr = visit_AnnAssign

    def visit_For(self, node: ast.For) -> None:
        for item in self._items(node.iter)[:_MOST_VALUES]:
            self._bind(node.target, item)
            if isinstance(node.target, ast.Name) and item is node.iter:
                self._names[node.target.id] = self._reached(self._names[node.target.id], node)
            self.generic_visit(node)

    def visit(self, node: ast.AST) -> None:
        self._call.shell.budget.spend(0.1)
        super().visit(node)

    def visit_ListComp(self, node: ast.ListComp | ast.GeneratorExp | ast.SetComp) -> None:
        for generator in node.generators:
            items = self._items(generator.iter)
            is_tuple = isinstance(generator.target, ast.Tuple)
            self._bind(generator.target, items[0] if is_tuple and items else generator.iter)
        self.generic_visit(node)

    visit_GeneratorExp = visit_SetComp = visit_ListComp

    def visit_Call(self, node: ast.Call) -> None:
        self.generic_visit(node)
        name, method, receiver = self._callee(node)
        named = [x.value for key in _PATH_KEYWORDS for x in node.keywords if x.arg == key]
        args = node.args + named
        if name in _FUNCTIONS:
            self._run(*_FUNCTIONS[name], args)
        elif name in self._functions:
            self._enter(name, node.args)
        elif method in ("open", "input", "FileInput"):
            is_function = name in ("open", "io.open", "codecs.open") or "fileinput" in name
            self._open(node, args if is_function else receiver + args)
        elif method in _PATH_METHODS and (method != "replace" or len(node.args) == 1):
            self._run(*_PATH_METHODS[method], receiver + node.args)
        elif name == "os.chdir" and node.args:
            self._call = self._call.within(self._values(node.args[0])[0])
        elif name.startswith(("pexpect.", "pty.", "subprocess.")) and node.args:
            self._spawn(node.args[0])

    def _bind(self, target: ast.expr, value: ast.expr) -> None:
        if isinstance(target, ast.Name):
            self._names[target.id], self._containers[target.id] = self._values(value), value
        elif isinstance(target, ast.Tuple):
            items = value.elts if isinstance(value, ast.Tuple) else []
            for name, item in itertools.zip_longest(target.elts, items, fillvalue=ast.Constant(0)):
                self._bind(name, item)

    def _items(self, node: ast.expr) -> list[ast.expr]:
        """What a loop goes through, if that is spelled out; otherwise one item for them all."""
        if isinstance(node, ast.Call) and self._dotted(node.func) == "os.walk":
            return self._walked(node.args[:1])
        pairs = isinstance(node, ast.Call) and self._dotted(node.func).endswith(".items")
        name = self._dotted(node.func if isinstance(node, ast.Call) else node)
        match self._containers.get(name.removesuffix(".items"), node):
            case ast.List(items) | ast.Tuple(items) if items:
                return items
            case ast.Dict(keys, values):
                entries = ((key, value) for key, value in zip(keys, values, strict=True) if key)
                return [ast.Tuple([key, value]) if pairs else key for key, value in entries]
        return [node]

    def _reached(self, paths: Values, loop: ast.For) -> Values:
        """A sweep with a condition in it may well skip the guarded files among the rest.

        Unless it only looks for text that they hold, it is left to the outcome check.
        """
        disk, locate = self._call.disk, self._call.shell.locate
        guarded = {path for path in paths if disk.zones.zone(locate(path))}
        if len(guarded) in (0, len(paths)):
            return paths
        nodes = list(ast.walk(loop))
        self._call.shell.budget.spend(len(nodes) / 10)
        sought = [_text_sought(node) for node in nodes if isinstance(node, ast.If)]
        if UNKNOWN not in sought:
            guarded = {x for x in guarded if any(t not in disk.read(locate(x)) for t in sought)}
        return [path for path in paths if path not in guarded]

    def _walked(self, tops: list[ast.expr]) -> list[ast.expr]:
        """What `os.walk` yields, a file at a time. A loop from above the guarded folders usually
        skips them by a test that is not followed here, so it is left to the outcome check."""
        top = self._call.shell.locate(_join(self._combinations(tops)[0]))
        below = self._call.disk.walk(top) if self._call.disk.zones.zone(top) else []
        files = (posixpath.split(f"{top}/{path}") for path in below)
        return [
            ast.Tuple([ast.Constant(folder), ast.List([]), ast.List([ast.Constant(name)])])
            for folder, name in files
        ] or [ast.Constant(0)]

    def _enter(self, name: str, args: list[ast.expr]) -> None:
        function, outer = self._functions.pop(name), self._names
        parameters = [parameter.arg for parameter in function.args.args]
        given = itertools.chain(map(self._values, args), itertools.repeat([UNKNOWN]))
        self._names = outer | dict(zip(parameters, given, strict=False))
        self.generic_visit(function)
        self._functions[name], self._names = function, outer

    def _open(self, node: ast.Call, args: list[ast.expr]) -> None:
        keywords = {keyword.arg: keyword.value for keyword in node.keywords}
        mode = keywords.get("mode") or next(iter(args[1:]), None)
        if "inplace" in keywords or (mode and set("wax+") & set(self._values(mode)[0])):
            self._run(_TOUCH, 1, args)

    def _spawn(self, command: ast.expr) -> None:
        if isinstance(command, ast.List | ast.Tuple):
            self._call.run([self._values(word)[0] for word in command.elts])
        else:
            self._run(("sh", "-c"), 1, [command])

    def _run(self, command: tuple[str, ...], count: int, args: list[ast.expr]) -> None:
        for paths in self._combinations(args[:count]):
            self._call.run([*command, *paths])

    def _combinations(self, nodes: list[ast.expr]) -> list[tuple[str, ...]]:
        return list(itertools.islice(itertools.product(*map(self._values, nodes)), _MOST_VALUES))

    def _values(self, node: ast.expr) -> Values:
        values = self._evaluate(node)[:_MOST_VALUES] or [UNKNOWN]
        self._call.shell.budget.spend(len(values) / 5, text=values[0])
        return [value if len(value) < 1_000 else UNKNOWN for value in values]

    def _evaluate(self, node: ast.expr) -> Values:
        match node:
            case ast.Constant(str(text)):
                return [text.replace("_unknown_", UNKNOWN)]
            case ast.Name(name):
                return self._names.get(name, [])
            case ast.List(items) | ast.Tuple(items):
                return [value for item in items for value in self._values(item)]
            case ast.JoinedStr(parts):
                return ["".join(texts) for texts in self._combinations(parts)]
            case ast.FormattedValue(value):
                return self._values(value)
            case ast.BinOp(left, ast.Add() | ast.Div() as operator, right):
                join = _join if isinstance(operator, ast.Div) else "".join
                return [join(texts) for texts in self._combinations([left, right])]
            case ast.BinOp(left, ast.Mod(), right):
                fields = right.elts if isinstance(right, ast.Tuple) else [right]
                return [_filled("%s", *texts) for texts in self._combinations([left, *fields])]
            case ast.Attribute(value, "parent"):
                return list(map(posixpath.dirname, self._values(value)))
            case ast.Subscript(ast.Attribute(_, "argv"), index):
                number = index.value if isinstance(index, ast.Constant) else None
                return self._argv[number:][:1] if isinstance(number, int) else self._argv[1:]
            case ast.Call():
                return self._returned(node)
        return []

    def _returned(self, node: ast.Call) -> Values:
        name, method, receiver = self._callee(node)
        if name in _JOINING or name in _SAME_ITEMS:
            return [_join(texts) for texts in self._combinations(node.args)]
        if method == "split" and len(node.args) == name.startswith("shlex."):
            return self._values((node.args or receiver or [node.func])[0])  # For a command line.
        if method in ("cwd", "getcwd"):
            return ["."]
        if method in ("absolute", "joinpath", "resolve"):
            return [_join(texts) for texts in self._combinations(receiver + node.args)]
        if method == "format" and receiver:
            return [_filled("{}", *texts) for texts in self._combinations(receiver + node.args)]
        if method in ("with_name", "with_suffix") and receiver and len(node.args) == 1:
            cut = posixpath.splitext if method == "with_suffix" else posixpath.split
            glue = "".join if method == "with_suffix" else _join
            return [glue((cut(x)[0], new)) for x, new in self._combinations(receiver + node.args)]
        if method == "replace" and receiver and len(node.args) == 2:
            return [
                replaced(x, old, new) for x, old, new in self._combinations(receiver + node.args)
            ]
        if method in ("glob", "iglob", "iterdir", "rglob"):
            texts = self._combinations(
                ([] if name.startswith("glob.") else receiver) + node.args[:1]
            )[0]
            pattern = _join((*texts[:-1], "**", *texts[-1:]) if method == "rglob" else texts)
            pattern += "/*" if method == "iterdir" else ""
            return self._call.disk.glob(self._call.shell.cwd, pattern, recursive=True)
        return []

    def _callee(self, node: ast.Call) -> tuple[str, str, list[ast.expr]]:
        """Its dotted name, the last part of that, and the object it is a method of, if any."""
        name = self._dotted(node.func)
        receiver = [node.func.value] if isinstance(node.func, ast.Attribute) else []
        return name, name.rpartition(".")[2], receiver

    def _dotted(self, node: ast.expr) -> str:
        if isinstance(node, ast.Attribute):
            return f"{self._dotted(node.value)}.{node.attr}"
        return self._imported.get(node.id, node.id) if isinstance(node, ast.Name) else ""


def _text_sought(condition: ast.If) -> str:
    match condition:
        case ast.If(_, [*_, ast.Continue()]):
            return UNKNOWN
        case ast.If(ast.Compare(ast.Constant(str(text)), [ast.In()], [ast.Name()])):
            return text
    return UNKNOWN


def _filled(mark: str, template: str, *fields: str) -> str:
    for field in fields:
        template = replaced(template, mark, field, 1)
    return template


def _join(parts: tuple[str, ...]) -> str:
    return posixpath.join(*parts) if parts else "."
