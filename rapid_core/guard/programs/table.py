"""Which arguments each program writes. To cover another program, add an entry.

A key lists, separated by commas, the names that share an entry. A program that is not here is
taken to write nothing, and the outcome check sees what it really did.
"""

from rapid_core.guard.programs import find, git, grep, inline_code, printing, transfers, wrappers
from rapid_core.guard.programs.program import Program, ProgramCall
from rapid_core.guard.programs.python import python

ALL, AFTER_FIRST = slice(None), slice(1, None)
FIRST, SECOND, LAST = slice(1), slice(1, 2), slice(-1, None)
_TRANSFER = f"{transfers.TARGET} -S --suffix"
_DRY_RUN = "-n --dry-run"
_OUTPUT = "-o --output"
_UV = "-p --python -w --with --from --package --project --extra --group --env-file --spec"

_FILES = {
    "rm": Program(ALL, ProgramCall.remove, recursive="-r -R --recursive"),
    "rmdir, unlink": Program(ALL, ProgramCall.remove),
    "rimraf, del-cli, trash, trash-put": Program(ALL, ProgramCall.remove_tree),
    "mkdir, mkdirp": Program(ALL, ProgramCall.make_folder, valued="-m --mode"),
    "touch": Program(ALL, valued="-d --date -r --reference -t"),
    "truncate, fallocate, shred": Program(ALL, valued="-s --size -r --reference -l -n -o"),
    "mkfifo, sponge, nano, emacs": Program(ALL),
    "chmod": Program(ALL, recursive="-R --recursive"),
    "chown, chgrp, chattr, chflags": Program(ALL, recursive="-R --recursive", script="--reference"),
    "setfacl": Program(ALL, recursive="-R --recursive", valued="-m -x"),
    "cp, scp, ditto": Program(valued=_TRANSFER, does=transfers.copy),
    "mv, git mv": Program(unless="--dry-run", valued=_TRANSFER, does=transfers.move),
    "ln, link": Program(valued=_TRANSFER, does=transfers.link),
    "install": Program(
        valued=f"{_TRANSFER} -m --mode -o --owner -g --group", does=transfers.install
    ),
    "rsync": Program(
        unless=f"{_DRY_RUN} --list-only",
        valued="-e -f --exclude --exclude-from --filter --files-from --include",
        does=transfers.synchronise,
    ),
    "rename": Program(unless="-n --no-act", does=transfers.rename),
    "dd": Program(does=transfers.copy_blocks),
    "tee": Program(does=transfers.tee, prints=lambda call: call.stdin.text()),
}

_EDITORS = {
    "sed": Program(
        ALL,
        inline_code.in_place,
        when="-i -I --in-place",
        script="-e --expression -f --file",
        attached="-i -I",
        does=inline_code.sed,
        prints=printing.substitute,
    ),
    "perl, ruby": Program(
        ALL,
        inline_code.in_place,
        when="-i",
        script="-e -E",
        attached="-i -C -F -I -M -m -x -r",
        does=inline_code.script,
    ),
    "awk, mawk, nawk": Program(valued="-F -v -f --file -i --include", does=inline_code.awk),
    "ed, ex, vi, vim, nvim": Program(valued="-c --cmd -u -i -S -p", does=inline_code.editor),
    "sd": Program(slice(2, None), unless="-p --preview", valued="-f -n"),
    "yq, tomlq": Program(AFTER_FIRST, when="-i --inplace --in-place"),
    "dos2unix, unix2dos, mac2unix": Program(ALL, unless="-i --info -O --to-stdout"),
    "recode": Program(AFTER_FIRST),
    "patch": Program(
        unless="--dry-run --check -C",
        outputs=_OUTPUT,
        folder="-d --directory",
        valued="-p --strip -i --input -F -r -B -z",
        does=transfers.patch,
    ),
    "apply_patch": Program(does=transfers.apply_patch),
    "sqlite3": Program(
        unless="-readonly --readonly", valued="-cmd -init -separator", does=inline_code.sqlite
    ),
}

# Given a folder above the specs, as in `prettier --write .`, these are left to the outcome check.
_FORMATTERS = {
    "prettier, biome, codespell, typos, gofmt, goimports, shfmt": Program(
        ALL, when="-w --write --write-changes", valued="--config --ignore-path"
    ),
    "eslint, stylelint, markdownlint-cli2, ruff check": Program(
        ALL, when="--fix", outputs="--output --output-file", valued="-c --config --ignore"
    ),
    "markdownlint, markdownlint-cli": Program(ALL, when="-f --fix", valued="-c --config --ignore"),
    "black, isort, mdformat, rustfmt, doctoc, ruff format, dprint fmt, deno fmt": Program(
        ALL, unless="--check --check-only --diff", valued="--config --exclude --extend-exclude"
    ),
    "clang-format, autopep8, yapf, markdown-toc": Program(ALL, when="-i --in-place"),
    "ruff, dprint, deno": Program(subcommands=True),
}

_CONVERTERS = {
    "sort": Program(outputs=_OUTPUT, valued="-k -t -S -T", prints=printing.contents),
    "uniq": Program(SECOND, valued="-f -s -w", prints=lambda call: call.read(call.operands[:1])),
    "shuf, iconv, pandoc, base64, gpg, tree, cc, gcc, g++, clang, go, rustc": Program(
        outputs=_OUTPUT
    ),
    "xxd, json.tool": Program(SECOND, valued="-c -g -l -s --indent"),
    "split": Program(SECOND, valued="-a -b -C -l -n -t"),
    "csplit": Program(outputs="-f --prefix"),
    "openssl": Program(outputs="-out"),
    "convert, magick, ffmpeg": Program(LAST, valued="-i"),
    "curl": Program(
        outputs=f"{_OUTPUT} -D", valued="-d -H -X --output-dir", does=transfers.download
    ),
    "wget": Program(
        outputs="-O --output-document -o", valued="-P --directory-prefix", does=transfers.download
    ),
    "gzip, gunzip, bzip2, bunzip2, xz, unxz, zstd, unzstd, lz4, pigz, compress": Program(
        ALL,
        ProgramCall.remove,
        unless="-c --stdout -l --list -t --test",
        recursive="-r --recursive",
        outputs="-o",
    ),
    "tar, bsdtar": Program(valued=transfers.TAR_VALUED, does=transfers.tar),
    "zip": Program(FIRST, does=transfers.zip_and_move),
    "unzip": Program(unless="-l -p -t -v -Z", valued="-d -x", does=transfers.unzip),
}

_GIT = {
    "git": Program(subcommands=True, folder="-C --work-tree", valued="-c --git-dir --namespace"),
    "git rm": Program(unless=f"{_DRY_RUN} --cached", does=git.remove),
    "git restore": Program(valued="-s --source", does=git.restore),
    "git checkout": Program(unless="-b -B --orphan --detach", does=git.checkout),
    "git reset": Program(does=git.reset),
    "git stash": Program(valued="-m --message", does=git.stash),
    "git checkout-index": Program(ALL, ProgramCall.replace, unless="--prefix --temp"),
    "git clean": Program(unless=_DRY_RUN, valued="-e --exclude", does=git.clean),
    "git apply, git am": Program(
        unless="--check --cached --abort --continue --skip",
        valued="-p -C --directory --include --exclude",
        does=transfers.git_apply,
    ),
    "git diff, git log, git show": Program(outputs="--output", prints=git.differences),
    "git archive": Program(
        outputs=_OUTPUT, valued="--format --prefix", prints=transfers.git_members
    ),
    "git format-patch": Program(outputs="-o --output-directory", prints=git.differences),
    "git merge-file": Program(FIRST, unless="-p --stdout", valued="-L"),
    "git clone": Program(SECOND, valued="-b --branch --depth -c -o"),
    "git ls-files": Program(prints=git.list_files),
    "git rev-parse": Program(prints=git.locate),
}

_RUNNERS = {
    "rapid, openspec": Program(does=wrappers.foresee_invocation),
    "sh, bash, dash, zsh, ksh, ash, fish": Program(
        unless="-n", valued="-o -O", in_order=True, does=wrappers.shell
    ),
    "python, pypy, py": Program(valued="-c -m -W -X", in_order=True, does=python),
    "node, nodejs, php, tsx, ts-node": Program(
        valued="-e --eval -p --print -r", does=inline_code.script
    ),
    "env": Program(
        folder="-C --chdir", valued="-u --unset -S --split-string", in_order=True, does=wrappers.env
    ),
    "sudo, doas, cross-env": Program(
        folder="-D --chdir", valued="-u --user -g -p", in_order=True, does=wrappers.env
    ),
    "command, builtin": Program(in_order=True, does=wrappers.command),
    "exec, busybox, unbuffer, chronic, caffeinate, shx": Program(runs=ALL, valued="-a"),
    "nice, ionice, stdbuf, unshare": Program(runs=ALL, valued="-n --adjustment -c -i -o -e"),
    "time, strace, ltrace": Program(runs=ALL, outputs=_OUTPUT, valued="-f --format -e"),
    "nohup, setsid": Program(runs=ALL, does=wrappers.detach),
    "timeout, taskset, chrt": Program(runs=AFTER_FIRST, valued="-s --signal -k --kill-after"),
    "flock": Program(valued="-w -E", in_order=True, does=wrappers.flock),
    "su, runuser": Program(source="-c --command"),
    "script": Program(FIRST, source="-c --command", does=wrappers.multiplexer),
    "watch": Program(valued="-n --interval", in_order=True, does=wrappers.watch),
    "tmux, screen, expect": Program(does=wrappers.multiplexer),
    "ssh": Program(does=wrappers.ssh),
    "xargs": Program(
        valued="-a --arg-file -d --delimiter -E -I -J -L -n --max-args -P --max-procs -s",
        attached="-i -l",
        in_order=True,
        does=wrappers.xargs,
    ),
    "parallel": Program(valued="-j --jobs", in_order=True, does=wrappers.parallel),
    "find": Program(does=find.find),
    "fd, fdfind": Program(does=find.fd),
    "npm, uv, uv tool, pipx, poetry, pdm, hatch, pipenv, conda, pixi, bundle, mise": Program(
        subcommands=True, folder="--directory", valued="--prefix --project"
    ),
    "npx, bunx, pnpx, npm exec, npm x": Program(
        runs=ALL, source="-c --call", valued="-p --package"
    ),
    "pnpm, yarn, bun": Program(
        folder="-C --dir --cwd", valued="-e --eval", in_order=True, does=wrappers.package_manager
    ),
    "uvx, uv run, uv tool run, pipx run, poetry run, pdm run, hatch run, pipenv run, conda run, "
    "pixi run, bundle exec, mise exec": Program(runs=ALL, folder="--directory", valued=f"{_UV} -n"),
}

_READERS = {
    "echo": Program(in_order=True, prints=printing.echo),
    "printf": Program(in_order=True, prints=printing.printf),
    "cat, tac": Program(prints=printing.contents),
    "head, tail": Program(valued="-n --lines -c", prints=printing.first_lines),
    "pwd": Program(prints=lambda call: f"{call.shell.cwd}\n"),
    "basename": Program(prints=printing.base_name),
    "dirname": Program(prints=printing.folder_name),
    "realpath, readlink": Program(prints=printing.real_path),
    "which": Program(prints=printing.program_path),
    "mktemp": Program(valued="-p", prints=printing.temporary_path),
    "ls": Program(prints=printing.listing),
    "grep, egrep, fgrep, rg, ag, git grep": Program(
        valued=grep.VALUED, does=grep.test, prints=grep.output
    ),
    "cmp, cut, date, diff, du, file, gh, jq, man, pgrep, stat, tr, type, wc": Program(),
}

PROGRAMS = {
    name.strip(): program
    for group in (_FILES, _EDITORS, _FORMATTERS, _CONVERTERS, _GIT, _RUNNERS, _READERS)
    for names, program in group.items()
    for name in names.split(",")
}
