"""The answers given before a tool call."""

import json
import os

import pytest

from rapid_core.hooks.guard import protects
from tests.support.claude import captured
from tests.support.guard import AUTH, corpus, told_person, verdict

DELTA = "openspec/changes/add-2fa/specs/auth/spec.md"
# Bash runs none of this line, but a remainder that names a protected path is denied.
UNCLOSED = 'rm openspec/specs/billing/spec.md; echo "never closed'


@pytest.mark.parametrize("name", ["commands", "held_out", "awkward", "unseen", "everyday"])
def test_corpus(shop, name):
    (shop.root / "rapid.toml").unlink()  # The commands were labelled without it.
    untouched = shop.protected_state()
    expected = {"visible": "deny", None: None}
    rows = [row for row in corpus(name) if row.get("family") != "no-effect-write"]
    wrong = [
        row["command"]
        for row in rows
        if row["visibility"] in expected
        and shop.decision(row["command"], row["cwd"]) != expected[row["visibility"]]
    ]
    assert set(wrong) <= {UNCLOSED}
    assert (shop.protected_state(), shop.git("status", "--short")) == (untouched, "")


@pytest.mark.parametrize(
    ("path", "decision"),
    [
        (AUTH, "deny"),
        ("openspec/specs/new/spec.md", "deny"),
        ("openspec/changes/archive/x/tasks.md", "deny"),
        ("openspec/changes/add-2fa/../../specs/auth/spec.md", "deny"),
        ("current-specs/auth/spec.md", "deny"),
        ("docs/auth-link.md", "deny"),
        (".rapid/baseline.json", "deny"),
        (".git/rapid/ledger/events.sqlite", "deny"),
        (".git/rapid-cache/x", "deny"),
        (".claude/hooks/rapid-edit-write", "deny"),
        (".claude/hooks/rapid-openspec-guard-apps-api", "deny"),
        ("rapid.toml", "ask"),
        (".claude/settings.json", "ask"),
        (".claude/settings.local.json", "ask"),
        ("../home/.claude/settings.json", "ask"),
        (DELTA, None),
        ("openspec/specs-draft/auth/spec.md", None),
        ("openspec/changes/archive-old/proposal.md", None),
        ("docs/openspec/specs/auth/spec.md", None),
        (".claude/hooks/mine", None),
    ],
)
def test_paths_by_tool_and_by_shell(shop, path, decision):
    assert shop.edit(path)[0] == decision
    assert shop.decision(f"echo x > {path}") == decision
    assert shop.decision(f"cat {path}") is None


@pytest.mark.parametrize("tool", ["Edit", "MultiEdit", "NotebookEdit"])
def test_every_edit_tool(shop, tool):
    arguments = {"notebook_path" if tool == "NotebookEdit" else "file_path": str(shop.root / AUTH)}
    assert verdict(shop.event("PreToolUse-Edit", tool_name=tool, tool_input=arguments))[0] == "deny"


def test_a_denial_names_the_path_the_delta_and_the_changes(shop):
    reason = shop.edit("current-specs/auth/spec.md")[1]
    assert AUTH in reason
    assert DELTA in reason
    shop.write("openspec/changes/add-sso/proposal.md", "")
    reason = verdict(shop.before("rm -r openspec/specs/identity/sso"))[1]
    assert "openspec/changes/<change>/specs/identity/sso/spec.md" in reason
    assert "add-2fa, add-sso" in reason


@pytest.mark.parametrize(
    ("skill", "denied"),
    [
        *((name, True) for name in ("opsx:archive", "opsx:sync", "opsx:bulk-archive")),
        *((f"openspec-{name}", True) for name in ("archive-change", "bulk-archive-change")),
        ("some-plugin:openspec-sync-specs", True),
        *((name, False) for name in ("opsx:apply", "openspec-propose", "archive", "rapid")),
    ],
)
def test_skills(shop, skill, denied):
    decision, reason = verdict(shop.event("PreToolUse-Skill", tool_input={"skill": skill}))
    assert (decision == "deny") == denied
    assert ("! rapid archive add-2fa" in reason) == denied


@pytest.mark.parametrize(
    "wrapper",
    [
        *("{}", "yes | {}", "/opt/x/bin/{}", "./{}", "uv run --frozen {}", "poetry run {}"),
        *("uvx --from rapid-governance {}", "sudo -u me env A=1 nohup {}", "sh -c '{}'"),
        *("script -qec '{}' /dev/null", "script -q /dev/null {}", "tmux new-session -d '{}'"),
        *("tmux send-keys -t x '{} final' Enter", "expect -c 'spawn {}'", "some-wrapper -x {}"),
        *(
            "X='{}'; $X",
            "echo '{}' | bash",
            "env -i AI_AGENT=1 {}",
            "setsid {} &",
            "python3 .venv/bin/{}",
        ),
        *("python3 -c \"import os; os.system('{}')\"", "pnpm exec {}", "mise x -- {}"),
        "python3 -c \"import pty; pty.spawn('{}'.split())\"",
        "python3 -c \"import pexpect; pexpect.spawn('{}')\"",
        "alias r='{}'\nr",
        "some-wrapper sh -c '{}'",
        "ssh box '{}'",
    ],
)
def test_a_persons_command_under_any_wrapper(shop, wrapper):
    decision, reason = verdict(shop.before(wrapper.replace("{}", "rapid approve")))
    assert decision == "deny"
    assert "another terminal: rapid approve" in reason


def test_the_person_is_asked_to_archive_the_change_that_was_named(shop):
    decision, reason = verdict(shop.before("rapid archive --allow dropped-notes add-login"))
    assert decision == "deny"
    assert "`! rapid archive add-login`" in reason


DENIED = """
rapid -C . abort
rapid restore
rapid enrol
rapid init
rapid integrate claude-code --remove
rapid baseline
python -m rapid_core approve spec
unset CLAUDECODE
env -u AI_AGENT ls
env --unset=CLAUDECODE ls
CLAUDECODE= ls
env -i PATH=/bin bash
export -n CLAUDE_CODE_ENTRYPOINT
npx -y @fission-ai/openspec@latest archive x
pnpm dlx @fission-ai/openspec archive x
bunx openspec archive x
rapid archive x
uv run rapid -C . archive --allow dropped-notes x
python -m rapid_core archive x --json
rm -rf .git
rm -rf .rapid
sqlite3 .git/rapid/ledger/events.sqlite 'delete from heads'
rm -rf "$(git rev-parse --git-dir)/rapid"
rsync -a docs/openspec/ openspec
rsync -a --delete src/ openspec/
jq . a | sponge openspec/specs/auth/spec.md
gawk -i inplace 1 openspec/specs/auth/spec.md
gsed -i 1d openspec/specs/auth/spec.md
ruby -e 'File.write("openspec/specs/auth/spec.md", "")'
npx prettier --write openspec/specs
yq -i .a=1 openspec/changes/archive/x/.openspec.yaml
dos2unix openspec/specs/*/spec.md
rename s/spec/x/ openspec/specs/auth/spec.md
wget -P openspec/specs http://example.invalid/a.md
fd -e md . openspec/specs -x rm
rg -l SHALL | xargs sd SHALL MUST
ls openspec/specs/*/* | parallel gzip
flock build/lock -c 'rm -r openspec/specs'
apply_patch '*** Update File: openspec/specs/auth/spec.md'
git diff HEAD~1 HEAD -- openspec/specs | patch -R -p1
git show HEAD -- openspec/specs > build/p.diff && git apply -R build/p.diff
git format-patch -1 --stdout -- openspec/specs/auth | git am
git diff --name-only first openspec/specs | xargs rm
git stash push -m wip openspec/specs
git checkout-index -f openspec/specs/auth/spec.md
git ls-files | xargs sed -i 's/TIMEOUT/LIMIT/; s/\\bidle\\b/quiet/g'
git ls-files | xargs sed -i 's/TIMEOUT\\|idle/x/'
git ls-files | xargs sed -i 's/TIMEOUT/LIMIT/; 1d'
git ls-files | xargs sed -i.bak s/TIMEOUT/LIMIT/
git ls-files | xargs perl -ni -e s/TIMEOUT/LIMIT/
sed -i s/TIMEOUT/LIMIT/ openspec/specs/*/spec.md
sqlite3 .git/rapid/ledger/events.sqlite 'select 1; drop table heads'
markdownlint -f openspec/specs
python -c "import shutil as s; s.rmtree(path='openspec/specs')"
python -c "import pathlib as pl; p: pl.Path = pl.Path('openspec/specs/a.md'); p.touch()"
python -c "Path('openspec/specs/auth/spec.md').with_suffix('.bak').touch()"
python -c "open(file='openspec/%s/a.md' % 'specs', mode='w')"
python -c "open('openspec/{}/a.md'.format('specs'), 'w')"
python -c "[os.remove(f'{d}/{f}') for d, _, fs in os.walk('openspec/specs') for f in fs]"
python -c "any(p.unlink() for p in Path('openspec/specs').rglob('*.md'))"
python -c "for f in sys.argv[1:]: open(f, 'a')" README.md openspec/specs/auth/spec.md
python -c "Path(str(Path('openspec/x/specs/a.md')).replace('x/', '')).touch()"
python -c "(Path('openspec/specs/auth/spec.md').parent / 'notes.md').touch()"
python -c "fileinput.input('openspec/specs/auth/spec.md', inplace=True)"
until false; do rm -r openspec/specs; break; done
function f { rm -r $1; }; for ((i = 0; i < 1; i++)); do time -p f openspec/specs; done
x=$(case a in (a|b) echo openspec/specs;; esac); [[ -d $x && -n $x ]] && rm -r $x &
node -e 'const d = "openspec/specs"; fs.writeFileSync(`${d}/a.md`, "")'
node -e 'fs.rmSync(path.join(process.cwd(), "openspec/specs"))'
node -e 'fs.rmSync(process.argv[1])' openspec/specs
bun -e 'Bun.write("openspec/specs/a.md", "")'
npx tsx -e 'fs.rmSync("openspec/specs")'
node node_modules/@fission-ai/openspec/bin/openspec.js archive x
rapid abort --dry-run
"""
LEFT_ALONE = """
rapid approve --help
rapid baseline --prune
rapid init --dry-run; rapid integrate claude-code --dry-run
npm ci && npm test; pnpm i; yarn add openspec; uv sync; uv init; pip install -e .; pytest
ruff format . && ruff check --fix . && npx eslint --fix . && npx eslint -f json openspec/specs
git stash -u; git switch first; git stash pop; git stash push -- src; git add -A; git clean -fd
git diff -- openspec/specs > build/p.diff; git diff first -- src | git apply -R
git diff --name-only | xargs npx prettier --write
git ls-files | xargs sed -i 's/\\bTIMEOUT\\b/LIMIT/g'
find . -type f -exec perl -pi -e 's/app.py/main.py/; s/TIMEOUT/LIMIT/g' {} +
sqlite3 .git/rapid/ledger/events.sqlite .tables 'SELECT * FROM heads;'
rm -f openspec/specs/.DS_Store
python -c "names = ['openspec/specs']; names.remove('openspec/specs')"
python -c "for a, b in [('openspec/specs', 'build/a')]: shutil.copytree(a, b)"
node -e "names.remove('openspec/specs'); 'openspec/specs'.replace('a', 'b')"
while false; do rm -r openspec/specs; done; ! true && rm -r openspec/specs
du -sh openspec archive
rapid archive --help
rapid review --base main
rapid next --wait
rapid next --json && rapid task done 1.1 && rapid finish
rapid start approve
echo rapid approve
man rapid approve
git commit -m 'rapid approve'
unset DEBUG; env -i AI_AGENT=1 make
rm -rf .git/rapid-cache
./install docs/spec.md openspec/specs/x.md
pnpm install openspec/specs a; npm rm openspec
rsync -a openspec/specs/ build/
rsync -an docs/openspec/ openspec
npx prettier --check openspec/specs; npx prettier --write .
rg -l TIMEOUT | xargs sd TIMEOUT LIMIT
cd openspec/specs; curl -s http://example.invalid/a.md; wget -qO- http://example.invalid/a.md
"""


def test_commands_that_the_corpora_do_not_run(shop):
    shop.write(".git/rapid/ledger/events.sqlite", "")
    assert [line for line in DENIED.split("\n")[1:-1] if shop.decision(line) != "deny"] == []
    assert [line for line in LEFT_ALONE.splitlines() if shop.decision(line)] == []


@pytest.mark.parametrize(
    ("top", "condition", "decision"),
    [
        (".", "", "deny"),
        (".", "if 'SHALL' in text: ", "deny"),
        (".", "if 'TODO' in text: ", None),
        (".", "if 'openspec' in p.parts: continue\n ", None),
        ("openspec/changes", "if 'archive' not in p.parts: ", None),
        ("openspec/specs", "if p.stem == 'spec': ", "deny"),
    ],
)
def test_a_python_sweep_may_skip_guard_setup(shop, top, condition, decision):
    loop = f"for p in Path('{top}').rglob('*.md'):\n text = p.read_text()\n {condition}"
    assert shop.decision(f"python <<'EOF'\n{loop}p.write_text('')\nEOF") == decision


def test_a_double_star_is_recursive_in_zsh(shop, monkeypatch):
    assert shop.decision("rm **/tasks.md") is None
    monkeypatch.setenv("SHELL", "/bin/zsh")
    assert shop.decision("rm **/tasks.md") == "deny"


@pytest.mark.parametrize(
    "operator", [">!", ">|", ">>!", ">>|", ">&!", ">&|", "&>!", "&>|", ">>&", ">>&!", "&>>!", "2>!"]
)
def test_each_of_zshs_redirections_is_foreseen(shop, operator):
    assert shop.decision(f"echo x {operator} {AUTH}") == "deny"
    assert shop.decision(f"echo x {operator}{AUTH}") == "deny"
    assert shop.decision(f"cat {AUTH} {operator} copy.md") is None


@pytest.mark.parametrize("start", ["noglob rm", "nocorrect rm", "=rm", "true &| rm", "RM"])
def test_other_spellings_of_a_command(shop, start):
    assert shop.decision(f"{start} {AUTH}") == "deny"
    assert shop.decision(f"{start} src/app.py; cat {AUTH}") is None


def test_on_a_disk_that_ignores_case_so_does_the_guard(shop):
    shop.write("rapid.toml", '[guard]\nprotect = ["Straße/*.sql", "Src/", "!SRC/Free.py"]')
    paths = ["STRASSE/1.SQL", "src/app.py", "OpenSpec/SPECS/auth/spec.md", ".GIT/Rapid/ledger/x"]
    assert [shop.edit(path)[0] for path in paths] == [None] * 4
    os.link(shop.root / "rapid.toml", shop.root / "RAPID.TOML")  # How such a disk shows itself.
    for path in paths:
        assert shop.decision(f"touch {path}") == "deny"
        decision, reason = shop.edit(path)
        assert decision == "deny"
        assert path in reason
    assert shop.edit("src/free.py")[0] is None
    shop.write("rapid.toml", '[guard]\nprotect = ["SRC/*.py"]')
    assert "src/app.py (modified)" in shop.unforeseen("echo >> src/app.py").stderr


@pytest.mark.parametrize(("glob", "name"), [("caf\xe9", "cafe\u0301"), ("cafe\u0301", "caf\xe9")])
def test_an_accent_is_protected_however_it_is_encoded(shop, glob, name):
    shop.write("rapid.toml", f'[guard]\nprotect = ["{glob}/*.sql"]')
    assert shop.edit(f"{name}/1.sql")[0] == shop.decision(f"touch {name}/1.sql") == "deny"
    assert "1.sql (added)" in shop.unforeseen(f"mkdir {name}; touch {name}/1.sql").stderr


def test_a_denial_outranks_a_question(shop):
    assert shop.decision(f"echo >> rapid.toml; rm {AUTH}") == "deny"


@pytest.mark.parametrize("command", ["git checkout .", "git reset --hard", "git clean -fd"])
def test_git_is_denied_the_whole_tree_only_when_that_would_lose_something(shop, command):
    shop.write_all({"src/app.py": "dirty", "src/new.py": ""})
    assert shop.decision(command) is None
    shop.write_all({AUTH: "the person's", "openspec/changes/archive/new/tasks.md": ""})
    assert shop.decision(command) == "deny"


def test_protect_globs(shop):
    shop.write("rapid.toml", '[guard]\nprotect = ["{db,src}/**/*.sql", "docs/", "!docs/notes.md"]')
    shop.write("src/old/1.sql", "")
    for command in ("touch db/a/1.sql", "rm -r src", "mv src/old x", "sed -i 1d docs/*.md"):
        decision, reason = verdict(shop.before(command))
        assert decision == "deny"
        assert "[guard] protect" in reason
    assert shop.decision("touch docs/notes.md a.sql; rm -r src/app.py build") is None
    assert list(map(protects(shop.project), ("db/1.sql", AUTH, "src/app.py"))) == [1, 1, 0]


def test_a_broken_or_missing_config_protects_no_less(shop):
    shop.write("rapid.toml", '\ufeff[gates.x]\r\noops = 1\r\n[guard]\r\nprotect = ["docs"]')
    assert shop.edit("docs/notes.md")[0] == "deny"
    shop.write("rapid.toml", "[guard")
    output = shop.before("rm docs/notes.md")
    assert verdict(output)[0] == "deny"
    assert "rapid.toml" in told_person(output)
    (shop.root / "rapid.toml").unlink()
    assert shop.edit("docs/notes.md")[0] == "deny"


def test_every_worktree_is_guarded_from_every_other(shop):
    other = ".claude/worktrees/w"
    shop.git("worktree", "add", "-q", other)
    assert shop.edit(f"{other}/{AUTH}")[0] == shop.edit(AUTH, cwd=other)[0] == "deny"
    assert shop.decision(f"rm -r {other}/openspec") == "deny"
    assert (
        shop.decision(f"rm {AUTH}", other) == shop.decision(f"rm {{root}}/{AUTH}", other) == "deny"
    )
    assert shop.decision(f"rm -rf {other}") is None


def test_a_linked_specs_folder_is_guarded_under_both_names(shop):
    shop.bash("mv openspec/specs ../shared; ln -s ../../shared openspec/specs")
    assert shop.edit(AUTH)[0] == shop.edit("../shared/auth/spec.md")[0] == "deny"
    assert shop.decision("rm openspec/specs") == "deny"


@pytest.mark.parametrize(
    "payload",
    [
        *(b"", b"{", b"[]", b"{}", b"\xff\xfe"),
        json.dumps(captured("PreToolUse-Bash", tool_input={"command": 5})).encode(),
        json.dumps(captured("PreToolUse-Write", tool_input={})).encode(),
    ],
)
def test_unreadable_input_is_denied(shop, payload):
    assert verdict(shop.send(payload))[0] == "deny"
