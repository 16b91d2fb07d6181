"""Every kind of alarm and every step in its life: what a filter may name."""

from collections.abc import Collection
from typing import Literal

from cutwatch.errors import InputError

Change = Literal[
    "raised",
    "escalated",
    "acknowledged",
    "shelved",
    "unshelved",
    "cleared",
    "unfolded",
    "commented",
    "undone",
]

# By category.
KINDS: dict[str, tuple[str, ...]] = {
    "cut": ("load_rose", "load_fell", "collision", "reference_outlier"),
    "link": (
        "signal_lost",
        "signal_restored",
        "samples_lost",
        "source_slow",
        "source_too_slow",
        "source_unusable",
        "bad_message",
        "bad_file",
        "adapter_stopped",
        "not_watched",
        "monitor_lost",
        "monitor_restored",
        "disk_low",
        "disk_full",
        "disk_ok",
        "parts_unwatched",
        "reaction_failed",
        "plc_lost",
        "plc_restored",
    ),
    "health": ("friction_changed", "noise_changed"),
    "wear": ("wear_warning",),
    "cutter": (
        "cutter_good",
        "cutter_worn",
        "cutter_very_worn",
        "cutter_broken",
        "cutter_unknown",
        "cutter_recognised",
    ),
}
CATEGORY_OF = {kind: category for category, kinds in KINDS.items() for kind in kinds}


def check_categories(categories: Collection[str]) -> None:
    _check_known(categories, KINDS)


def check_kinds(kinds: Collection[str], categories: Collection[str] = ()) -> None:
    """Raise InputError for a kind that a filter with these categories would never let through."""
    _check_known(kinds, CATEGORY_OF)
    for kind in sorted(kinds):
        if categories and CATEGORY_OF[kind] not in categories:
            raise InputError(f"{kind!r} is of the category {CATEGORY_OF[kind]}, which is left out")


def _check_known(names: Collection[str], known: Collection[str]) -> None:
    if unknown := sorted(set(names) - set(known)):
        raise InputError(f"{unknown[0][:40]!r} is not one of {', '.join(known)}")
