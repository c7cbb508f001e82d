import json
import re
from pathlib import Path

from tests.support.claude import Session, captured, contents, hook_up

MANUAL = (Path(__file__).parents[2] / "docs/claude-code.md").read_text("utf-8")
COMMAND = json.loads(re.search(r'\{"statusLine".*', MANUAL)[0])["statusLine"]["command"]
PAYLOAD = json.dumps(captured("statusLine"))


def shown(session, command=COMMAND):
    result = session.launch(command, PAYLOAD)
    assert (result.code, result.err) == (0, "")
    return result.out


def test_the_manuals_status_line_is_one_line_or_none(project):
    session = Session(project)
    assert shown(session) == ""
    hook_up(project)
    assert project.rapid("start", "tidy", "--mode", "chore").code == 0
    session.cwd = project.at("docs").root
    before = contents(project.at(".git/rapid-cache")), contents(project)
    assert re.fullmatch(r"Rapid: tidy .*\n", shown(session))
    assert (contents(project.at(".git/rapid-cache")), contents(project)) == before
    project.write("rapid.toml", "[gates")
    assert re.fullmatch(r"Rapid: .*rapid.toml:1.*\n", shown(session))


def test_a_users_own_script_can_call_it_and_still_read_the_payload(project):
    hook_up(project.at("apps/api"))
    assert project.rapid("start", "tidy", "--mode", "chore", "-C", "apps/api").code == 0
    option = re.search(r'`(-C "\$.*?)`', MANUAL)[1]
    line, rest = shown(Session(project), f"set -e; rapid status --short {option}; cat").split("\n")
    assert line.startswith("Rapid: tidy ")
    assert rest == PAYLOAD
