"""Write an export: the plans, their shaders, and the module that runs them."""

from collections.abc import Iterable
from pathlib import Path

from wgslbench.commands.shipping.contents import Contents, Winner, is_portable
from wgslbench.commands.shipping.folder import replace_export
from wgslbench.dawn.compiler import Compiler
from wgslbench.dawn.install import DawnUnavailable
from wgslbench.errors import UserError

__all__ = ["Winner", "ship"]


def ship(folder: Path, winners: Iterable[Winner], failing: int = 0) -> None:
    """Make `folder` hold these plans and no earlier ones, and print what was done.

    A case may come several times for one device, best first. Then the best is written, and the best portable one.
    `failing` counts the cases that have no winner. Raises UserError if there is no plan or Dawn refuses one.
    """
    chosen = _best_and_portable(winners)
    accepted, refusals = _ask_dawn(chosen)
    contents = Contents(accepted)
    removed = replace_export(folder, contents.files)
    notes = [
        *[f"Left out {failing} cases with no passing point."] * bool(failing),
        *[f"Removed {removed} earlier plans."] * bool(removed),
    ]
    if not accepted:
        raise UserError(
            "\n".join(
                [
                    " ".join(["no case has a current result that passes, so there is nothing to export.", *notes]),
                    *refusals,
                ]
            )
        )
    devices = len({winner.device.label for winner in accepted})
    print(f"Exported {len(accepted)} plans{f' from {devices} devices' * (devices > 1)} to {folder}.", *notes)
    if demanding := {item.case_key for item in accepted} - {item.case_key for item in accepted if is_portable(item)}:
        print(
            f"{len(demanding)} cases have no plan for WebGPU's defaults. "
            "To add one, run with --config without=subgroups,f16,limits and export again."
        )
    if refusals:
        raise UserError("\n".join([f"left out {len(refusals)} plans that Chrome would not load:", *refusals]))


def _best_and_portable(winners: Iterable[Winner]) -> list[Winner]:
    chosen: dict[tuple[object, ...], list[Winner]] = {}
    for winner in winners:
        kept = chosen.setdefault((winner.case_key, winner.device.key), [])
        if not kept or (not is_portable(kept[-1]) and is_portable(winner)):
            kept.append(winner)
    return [winner for kept in chosen.values() for winner in kept]


def _ask_dawn(winners: list[Winner]) -> tuple[list[Winner], list[str]]:
    compiler = Compiler(needed=True)
    try:
        verdicts = list(zip(winners, compiler.check(winner.program for winner in winners), strict=True))
    except DawnUnavailable as error:
        raise UserError(f"nothing was exported, since Chrome's compiler must take each plan first: {error}") from None
    finally:
        compiler.close()
    return [winner for winner, refusal in verdicts if not refusal], [
        f"{winner.op} {winner.case}: {winner.program.origin(refusal.step, refusal.line)}: {refusal.message}"
        for winner, refusal in verdicts
        if refusal
    ]
