"""Running this checkout's Rapid on a Windows Python, under Wine."""

import json
import shlex

from tests.e2e.wine.installation import CHECKOUT, WINE, boot, installed, on_windows, variables
from tests.support.claude import Session
from tests.support.project import Scratch

# Git Bash hands a Windows program its paths with a drive letter.
RAPID_FOR_SH = """\
#!/bin/sh
for word; do shift; case $word in /*) word=Z:$word ;; esac; set -- "$@" "$word"; done
export CLAUDE_PROJECT_DIR="Z:$CLAUDE_PROJECT_DIR"
exec {wine} rapid "$@"
"""


def environment(scratch):
    """The variables with which `rapid` under Wine is this checkout. Links to it go in `scratch`."""
    boot(folder := installed())
    scratch.mkdir(parents=True, exist_ok=True)
    for package in ("rapid_core", "rapid_lsp", "rapid_mcp"):
        (scratch / package).symlink_to(CHECKOUT / package)
    return variables(folder) | {"PYTHONPATH": on_windows(scratch)}


class Windows(Scratch):
    """A project in which `rapid` is the Windows program, also for hook scripts."""

    @classmethod
    def of(cls, project, scratch):
        env = project.env | environment(scratch)
        (scratch / "rapid").write_text(RAPID_FOR_SH.format(wine=shlex.join(WINE)))
        (scratch / "rapid").chmod(0o755)
        return cls(project.root, env | {"PATH": f"{scratch}:/usr/bin:/bin"})

    def run(self, *argv, **options):
        return super().run(*(WINE if argv[0] == "rapid" else ()), *argv, **options)

    def python(self, code, *args):
        """What a script prints on the Windows Python."""
        result = self.run(*WINE, "python", "-c", code, *args)
        assert result.code == 0, result.text
        return result.out.strip()


class WindowsSession(Session):
    """Its payloads spell paths as Claude Code does on Windows. The scripts run in Linux's sh."""

    def launch(self, command, stdin):
        payload = json.loads(stdin)
        for holder, key in ((payload, "cwd"), (payload.get("tool_input", {}), "file_path")):
            if holder.get(key, "").startswith("/"):
                holder[key] = on_windows(holder[key])
        return super().launch(command, json.dumps(payload, ensure_ascii=False))
