"""Typed answers from git. No other package builds a git command line or parses its output."""

from rapid_core.workspace.git.contents import (
    ALGORITHMS,
    Edit,
    diff_contents,
    line_edits,
    split_lines,
)
from rapid_core.workspace.git.history import commits_touching
from rapid_core.workspace.git.objects import (
    fetch_objects,
    files_changed_between,
    hash_content,
    hash_files,
    list_tree,
    read_objects,
    renames_between,
    unfetched,
)
from rapid_core.workspace.git.process import (
    LOCATING_VARIABLES,
    GitError,
    program_signature,
    require_version,
    set_setting,
    setting,
)
from rapid_core.workspace.git.refs import (
    branch,
    commit_id,
    commits_between,
    full_ref_name,
    list_refs,
    merge_base,
    merge_head,
    reflog,
    reflog_length,
    refs_named,
    refs_version,
    was_ever_committed,
)
from rapid_core.workspace.git.search import is_mentioned
from rapid_core.workspace.git.worktree import (
    Index,
    ignore_rule,
    ignored_paths,
    is_ignored,
    read_index,
    rewritten_files,
    start_status,
    tracked_files,
    uncommitted_files,
    untracked_files,
    visible_files,
    worktrees,
)
