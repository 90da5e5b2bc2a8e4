"""Write an export: the plans, their shaders, and the module that runs them."""

from collections.abc import Iterable
from pathlib import Path

from wgslbench.commands.shipping.contents import Contents
from wgslbench.commands.shipping.folder import replace_export
from wgslbench.commands.shipping.winners import Served, Winner, is_portable
from wgslbench.dawn.compiler import Compiler
from wgslbench.dawn.install import DawnUnavailable
from wgslbench.errors import UserError

__all__ = ["Served", "Winner", "ship"]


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
    if demanding := {item.case_key for item in accepted} - _portable_cases(accepted):
        print(
            f"{len(demanding)} cases have no plan for WebGPU's defaults. "
            "To add one, run with --config without=subgroups,f16,limits and export again."
        )
    if refusals:
        raise UserError("\n".join([f"left out {len(refusals)} plans that Chrome would not load:", *refusals]))


def _portable_cases(winners: list[Winner]) -> set[tuple[str, str]]:
    """A range counts only if all the buckets of one device are portable."""
    demanding = {(item.case_key, item.device) for item in winners if item.served and not is_portable(item)}
    return {item.case_key for item in winners if (item.case_key, item.device) not in demanding and is_portable(item)}


def _best_and_portable(winners: Iterable[Winner]) -> list[Winner]:
    chosen: dict[tuple[object, ...], list[Winner]] = {}
    for winner in winners:
        kept = chosen.setdefault((winner.folder, winner.title, winner.device.key), [])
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
        f"{winner.op} {winner.title}: {winner.program.origin(refusal.step, refusal.line)}: {refusal.message}"
        for winner, refusal in verdicts
        if refusal
    ]
