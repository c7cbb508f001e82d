import pytest
from hypothesis import given
from hypothesis import strategies as st

from rapid_core.config.models import argv, parse_config
from rapid_core.config.toml_file import ConfigError, KeyLines
from rapid_core.workspace.globs import matcher

GATE = '# Checks\n[gates.lint]\ncommand = "lint"\n'
PARTIAL = f'{GATE}[gates.lint.partial]\nmatch = ["**/*.py"]\n'


def refusal(text):
    with pytest.raises(ConfigError) as caught:
        parse_config(text.encode() if isinstance(text, str) else text, "rapid.toml")
    return caught.value


def check(text, line, problem, remedy):
    error = refusal(text)
    assert str(error).startswith(f"rapid.toml:{line}: ")
    assert problem in error.problem
    assert remedy in error.remedy
    assert len(error.problems) == 1


@pytest.mark.parametrize(
    ("line", "problem", "remedy"),
    [
        ("paralel = true", "`gates.lint.paralel` is not a known key", "Did you mean `parallel`?"),
        ("on-edit = true", "`gates.lint.on-edit`", "Did you mean `on_edit`?"),
        ("environment = {}", "`gates.lint.environment`", "Did you mean `env`?"),
        ("files = []", "`gates.lint.files`", "under [gates.lint.partial], as `match`"),
        ("zzz = 1", "`gates.lint.zzz`", "The keys here are command, uses"),
        ('parallel = "yes"', 'must be true or false, not "yes"', "without quotes"),
        ('timeout = "5m"', "`gates.lint.timeout` must be a number of seconds", "timeout = 300"),
        ("timeout = true", "must be a number of seconds, not true", "timeout = 300"),
        ("timeout = 0", "`gates.lint.timeout` cannot be 0", "in seconds"),
        ("timeout = 300000", "cannot be 300000", "at most 86,400"),
        ("timeout = nan", "cannot be nan", "in seconds"),
        ("timeout = inf", "cannot be inf", "in seconds"),
        ('profiles = "ci"', "`gates.lint.profiles` must be a list", 'profiles = ["..."]'),
        ("profiles = []", "is an empty list", "Add an item"),
        ("inputs = []", "is an empty list", "Add an item"),
        ("env = { PORT = 80 }", "`gates.lint.env.PORT` must be text, not 80", "quotes"),
        ('env = { "A=B" = "" }', "is not the name of a variable", "NAME"),
        ('env = { A = "\\u0000" }', "NUL", "Remove it"),
        ('inputs = [""]', "matches no file", "`**`"),
        ('inputs = ["."]', "matches no file", "`**`"),
        ('inputs = ["/src/**"]', "is absolute", "src/**"),
        ("inputs = ['src\\*.py']", "has a backslash", "`/`"),
        ('inputs = ["*.{js,ts"]', "unclosed bracket", "Close it"),
        ('inputs = ["[a-z"]', "unclosed bracket", "Close it"),
        ('inputs = ["**.py"]', "`**` inside a name", "**/*.py"),
        ('inputs = ["a/../b"]', "`..` after a name", "detour"),
        ('inputs = ["{1..99999999}"]', "more than 500 globs", "wildcards"),
        ("timeout = 5m", "`timeout = 5m` is not valid TOML", "quotes"),
        ("cache = False", "`cache = False` is not valid TOML", "lower case"),
        ('command = "again"', "not valid TOML", "only one definition"),
        ("inputs = [“a”]", "not valid TOML", "curly quotes"),
        ('inputs = ["a\\.b"]', "not valid TOML", "single quotes"),
        ('inputs = ["a"', "not valid TOML", "close the bracket"),
        ("<<<<<<< HEAD", "not valid TOML", "merge conflict"),
        ("cache =\xa0true", "not valid TOML", "no-break space"),
        ("cache = true\rparallel = true", "not valid TOML", "line endings"),
        ("```", "not valid TOML", "Markdown fence"),
        ("cache: true", "not valid TOML", "key = value"),
        pytest.param("x = " + "[" * 5000, "nested too deeply", "key = value", id="deep"),
    ],
)
def test_a_bad_line_is_named_with_its_remedy(line, problem, remedy):
    check(f"{GATE}{line}\n", 4, problem, remedy)


@pytest.mark.parametrize(
    ("command", "problem", "remedy"),
    [
        ('"a && b"', "shell syntax `&&`", "a gate of its own"),
        ('"a|b"', "shell syntax `|`", "sh -c"),
        ('"a > out"', "shell syntax `>`", "sh -c"),
        ('"a 2>&1"', "shell syntax `2>&1`", "sh -c"),
        ('"a $(b)"', "shell syntax `$(`", "sh -c"),
        ('"a $HOME/x"', "shell syntax `$HOME`", "sh -c"),
        ('"cd web"', "shell syntax `cd`", "sh -c"),
        ('["a", "&&", "b"]', "shell syntax `&&`", "sh -c"),
        ('"""\na\nb\n"""', "several lines", "Make each command a gate"),
        ('"CI=1 a"', "setting a variable", 'env = { CI = "1" }'),
        ('"a \'b"', "never closed", "Close the quote"),
        ('"a\xa0b"', "no-break space", "ordinary space"),
        ('" "', "is empty", "Name a program"),
        ("[]", "is empty", "Name a program"),
        ('["ruff check ."]', "with a space in it", "one string"),
        ('"a {paths}"', "checks the whole project", "partial.command"),
        ('"a {files}"', "unknown placeholder {files}", "{paths}"),
        ("3", "must be a string or a list of strings", "quotes"),
        ('["a", 3]', "must be a string or a list of strings", "quotes"),
    ],
)
def test_a_command_that_would_not_do_what_it_says_is_refused(command, problem, remedy):
    text = f"[gates.lint]\ncommand = {command}\n"
    check(text, 2, problem, remedy)
    assert refusal(text).problem.startswith("`gates.lint.command` ")


@pytest.mark.parametrize(
    ("text", "line", "problem", "remedy"),
    [
        (f'{PARTIAL}command = "a --files={{paths}}"', 6, "wrong place", "of its own"),
        (f"{PARTIAL}command = \"sh -c 'a {{paths}}'\"", 6, "wrong place", '"$@"'),
        (f'{PARTIAL}command = "{{paths}}"', 6, "wrong place", "of its own"),
        (f"{PARTIAL}timeout = 3", 6, "`gates.lint.partial.timeout`", "under [gates.lint]"),
        (f'{PARTIAL}full = [\n"a",\n"../b",\n]', 8, "leaves the project", "`inputs`"),
        (f"{GATE}[gates.lint.partial]\n", 4, "`gates.lint.partial.match` is missing", "Add it"),
        (f"{GATE}[gates.lint.partial]\nmach = []", 5, "mach", "Did you mean `match`?"),
        (f'{GATE}uses = "openspec"', 2, "`gates.lint` has both", "Keep one"),
        ("\n[gates.lint]\n", 2, "`gates.lint` has nothing to run", "command ="),
        ('[gates.lint]\nrun = "a"', 2, "`gates.lint.run`", "Did you mean `command`?"),
        ('[gates.a]\nuses = "spec"', 2, 'cannot be "spec"', "'openspec'"),
        ('\n[gates."../x"]\ncommand = "a"', 2, "not safe in file names", "letters"),
        ('\n[gates."-x"]\ncommand = "a"', 2, "not safe in file names", "letters"),
        ('\n[gate.lint]\ncommand = "a"', 2, "`gate` is not a known key", "`gates`"),
        ('[gates]\nlint = "a"', 2, "`gates.lint` must be a table", "[gates.NAME]"),
        ('\n[[gates]]\nname = "a"', 2, "`gates` must be a table, not a list", "[gates.NAME]"),
        ('\nprotect = ["a"]', 2, "`protect`", "under [guard]"),
        ('\ngates.a = { command = "a", cach = true }', 2, "`gates.a.cach`", "`cache`"),
        (b"# ok\n# caf\xe9\n", 2, "not UTF-8", "Save it as UTF-8"),
    ],
)
def test_a_misplaced_or_missing_key_is_named(text, line, problem, remedy):
    check(text, line, problem, remedy)


def test_every_problem_is_reported_in_the_order_of_the_file():
    error = refusal(f"[verify]\nrequire = 1\n{GATE}cach = 1\ntimeout = -1\n")
    assert [problem.line for problem in error.problems] == [2, 6, 7]
    assert "rapid.toml:7: `gates.lint.timeout`" in str(error)


@pytest.mark.parametrize(
    ("command", "words"),
    [
        ("\"sh -c 'a && b | c > $D'\"", ["sh", "-c", "a && b | c > $D"]),
        ("'go test -run \"A|B\" ./...'", ["go", "test", "-run", "A|B", "./..."]),
        ('"""\nlint \\\n  --all\n"""', ["lint", "--all"]),
        ('["find", "-exec", "a", "{}", ";"]', ["find", "-exec", "a", "{}", ";"]),
        ('["./my tools/lint", "a|b"]', ["./my tools/lint", "a|b"]),
        ('"pytest --junitxml={report}"', ["pytest", "--junitxml={report}"]),
    ],
)
def test_quoted_syntax_is_an_ordinary_argument(command, words):
    config = parse_config(f"[gates.a]\ncommand = {command}".encode(), "rapid.toml")
    assert argv(config.gates["a"].command) == words


def test_ordinary_globs_are_accepted():
    globs = ["../lib/**", "..", "!a/**", "./a/", "{a,b}/*.{c,d}", "app/[[]id]/*", "{**/a,b/**}"]
    config = parse_config(f"{GATE}inputs = {globs}".encode(), "rapid.toml")
    assert config.gates["lint"].inputs == globs


def test_a_file_saved_on_windows_reads_the_same():
    def saved(text):
        return ("\ufeff" + text.replace("\n", "\r\n").rstrip()).encode()

    assert parse_config(saved(PARTIAL), "f") == parse_config(PARTIAL.encode(), "f")
    assert refusal(saved(f"{PARTIAL}# é\nful = []")).line == 7


def test_text_inside_a_value_is_not_taken_for_a_key():
    lines = KeyLines('[a]\nx = """\n[b]\ny = 1\n"""\n[ "b" ] # b\ny.z = 2\n')
    assert [lines.line_of(key) for key in (("b",), ("b", "y", "z"), ("a", "absent"))] == [6, 7, 1]


KEYS = st.sampled_from(
    [
        "command",
        "uses",
        "env",
        "timeout",
        "partial",
        "match",
        "inputs",
        "profiles",
        "gates",
        "guard",
        "str",
        "[key]",
        "x",
    ]
).map('"{}"'.format)
VALUES = st.recursive(
    st.sampled_from(['"a"', '""', "1", "true", "1979-05-27", '"\'"', "0x" + "f" * 5000]),
    lambda inner: inner.map("[{}]".format) | st.builds("{{ {} = {} }}".format, KEYS, inner),
)
HEADERS = st.sampled_from(["", "[gates]", "[gates.a]", "[gates.command.partial]", "[[guard]]"])


@given(st.lists(HEADERS | st.builds("{} = {}".format, KEYS, VALUES) | st.text(max_size=4)))
def test_any_text_gives_a_config_or_a_line_and_a_remedy(lines):
    text = "\n".join(lines)
    try:
        parse_config(text.encode(), "rapid.toml")
    except ConfigError as error:
        assert all(1 <= p.line <= text.count("\n") + 1 and p.remedy for p in error.problems)


@given(st.text("az/.*?![]{},-^\\:(|", max_size=10))
def test_an_accepted_glob_compiles(pattern):
    try:
        config = parse_config(f"[guard]\nprotect = ['{pattern}']".encode(), "rapid.toml")
    except ConfigError as error:
        assert "`guard.protect`" in error.problem
    else:
        assert matcher(tuple(config.guard.protect))("a/z") in (True, False)
