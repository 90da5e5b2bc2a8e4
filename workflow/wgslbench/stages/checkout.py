"""A workspace as it was at a git commit, beside the work tree and without touching it."""

import os
import shutil
import subprocess
import tempfile
from pathlib import Path

from wgslbench.errors import UserError
from wgslbench.store.files import change_mark, digest, read_note, write_note, writing


def check_out(root: Path, ref: str) -> tuple[str, Path]:
    """The commit, and where the workspace is in a copy of it. The whole repository is there, for outside shaders."""
    place = _git(root, "there is no git repository here", "rev-parse", "--show-toplevel", "--show-prefix").split("\n")
    commit = _git(
        root,
        f"{ref!r} is no commit of this repository",
        "rev-parse",
        "--verify",
        "--end-of-options",
        f"{ref}^{{commit}}",
    )
    folder = root / "artifacts" / "baselines" / commit
    workspace, seal = folder / "".join(place[1:]), folder.with_suffix(".json")
    if read_note(seal) != _mark(folder, workspace):
        with writing(folder), tempfile.TemporaryDirectory() as scratch:
            shutil.rmtree(folder, ignore_errors=True)
            folder.mkdir(parents=True)
            # With an index of its own, git leaves the user's alone.
            for command in (("read-tree", commit), ("checkout-index", "--all", f"--prefix={folder}/")):
                _git(Path(place[0]), f"cannot check out {ref!r}", *command, GIT_INDEX_FILE=f"{scratch}/index")
        write_note(seal, _mark(folder, workspace))
    if not (workspace / "kernels").is_dir():
        raise UserError(f"--config baseline: {ref!r} has no {''.join(place[1:])}kernels/. Is that folder committed?")
    return commit, workspace


def _mark(folder: Path, workspace: Path) -> str:
    """Changes if any file of the copy does. The copy has a cache of its own, which checks itself."""
    files = (path for path in folder.rglob("*") if not path.is_relative_to(workspace / "artifacts") and path.is_file())
    return digest(sorted((str(path), change_mark(path)) for path in files))


def _git(folder: Path, failure: str, *arguments: str, **variables: str) -> str:
    try:
        done = subprocess.run(
            ["git", *arguments], cwd=folder, env=os.environ | variables, capture_output=True, text=True
        )
    except FileNotFoundError:
        raise UserError("--config baseline: git is not installed") from None
    if done.returncode:
        raise UserError(f"--config baseline: {failure} ({' '.join(done.stderr.split())})")
    return done.stdout.removesuffix("\n")
