"""Where the workspace and the shipped files are."""

from pathlib import Path

from wgslbench.errors import UserError

PACKAGE = Path(__file__).parent
# A wheel holds a copy of the checkout's Snakefile, kernels and cases.
SHIPPED = PACKAGE / "starter" if (PACKAGE / "starter").is_dir() else PACKAGE.parents[1]
RULES = SHIPPED / "workflow" / "rules" / "wgslbench.smk"


def find_workspace() -> Path | None:
    """The current folder or the nearest above it that has a Snakefile and kernels."""
    here = Path.cwd()
    return next(
        (path for path in (here, *here.parents) if (path / "Snakefile").is_file() and (path / "kernels").is_dir()), None
    )


def require_workspace() -> Path:
    if workspace := find_workspace():
        return workspace
    raise UserError("this is no wgslbench workspace: change to one, or make one with `wgslbench init DIR`")
