"""Judging an event once, though the project's hook and the person's own both get it.

Neither can know that the agent has loaded the other, so whichever comes first answers.
"""

import hashlib
from typing import Literal

from rapid_core.hooks.events import HookEvent
from rapid_core.hooks.sessions import file_name, newest_first, remove_files
from rapid_core.workspace.project import Project

Origin = Literal["user", "project"] | None
"""Whose settings a hook is in; None for a project's, where the person's own do not serve."""

_MOST_SESSIONS = 50


def is_first(project: Project, event: HookEvent, script: str, origin: Origin) -> bool:
    """Note that this hook has the event, and say whether the other has not had it yet.

    An event may recur unchanged, so the times that each has had it are counted.
    """
    key = hashlib.sha256(ascii((script, event)).encode()).hexdigest()[:12].encode()
    own = b"%b %r\n" % (key, origin)
    file = project.cache_dir / "events" / file_name(event.session)
    try:
        file.parent.mkdir(parents=True, exist_ok=True)
        with file.open("a+b", buffering=0) as log:  # Appending puts the hooks in an order.
            log.write(own)
            position = log.tell() - len(own)
            log.seek(0)
            earlier = log.read(position)
    except OSError:  # Twice is better than never.
        return True
    if not earlier:
        remove_files(old for _, old in newest_first(file.parent)[_MOST_SESSIONS:])
    return earlier.count(own) >= earlier.count(key) - earlier.count(own)
