"""Which of an operation's cuts its limits rest on. Every rule for that is here.

    live cut ──▶ candidate ──nine agree──▶ reference ◀── taught, or called good
                                           │   │   └──▶ outlier: the others contradict it
                                           │   └──────▶ held: limits with it would miss a fault
                                           └──────────▶ no role: called bad, replaced, rolled back

One rule stands over the rest: a cut that a person has called bad has no role, until a person
calls it good.
"""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from enum import StrEnum
from typing import Self

from cutwatch.limits.proof.visibility import FaultKind
from cutwatch.model.cut import Cut
from cutwatch.model.limits import FEWEST_TO_ALARM
from cutwatch.model.reasons import Why, code_of


class Role(StrEnum):
    CANDIDATE = "candidate"
    REFERENCE = "reference"
    OUTLIER = "outlier"
    HELD = "held"


class Stage(StrEnum):
    LEARNING = "learning"
    # It chose its own references.
    PROVISIONAL = "provisional"
    # A person gave them.
    CONFIRMED = "confirmed"


@dataclass(frozen=True)
class Member:
    role: Role | None = None
    # A person's last word on the cut.
    called_good: bool | None = None
    # The engineer who let it in although the limits then miss a fault. Cleared with its role.
    admitted_by: str | None = None
    # While it is held: the faults that limits which hold it would pass.
    would_pass: tuple[FaultKind, ...] = ()


def nominate(cut: Cut, stage: str, *, part_felt: bool = False) -> Role | None:
    """A live cut may become a reference if it was undisturbed and within any limits.

    A dry run must teach nothing, so it must carry load, or another cut must have felt its part.
    """
    within = cut.verdict == "ok" or code_of(cut.why_not_ok) is Why.STRETCH_EXCLUDED
    passed = within or (cut.learning and cut.verdict != "alarm")
    fit = (cut.loaded or part_felt) and cut.why_no_reference is None and passed
    return Role.CANDIDATE if fit and stage == Stage.LEARNING else None


@dataclass(frozen=True)
class ReferenceSet:
    """`members` has every cut with a role, and any other that a step is about to name."""

    operation: str
    stage: Stage
    members: Mapping[str, Member]

    def having(self, role: Role) -> frozenset[str]:
        return frozenset(cut for cut, member in self.members.items() if member.role is role)

    @property
    def approved(self) -> frozenset[str]:
        """The references that a person has called good."""
        return frozenset(x for x in self.having(Role.REFERENCE) if self.members[x].called_good)

    @property
    def admitted(self) -> frozenset[str]:
        return frozenset(cut for cut in self.approved if self.members[cut].admitted_by)

    @property
    def basis(self) -> tuple[frozenset[str], ...]:
        """Limits must be rebuilt when this changes."""
        return self.having(Role.REFERENCE), self.approved, self.admitted

    def teach(self, cuts: Collection[str], *, replace_old: bool) -> Self:
        dropped = self.members if replace_old else self.having(Role.CANDIDATE)
        # More references may show that an outlier was not so odd after all.
        again = self.having(Role.OUTLIER).difference(dropped)
        taught = self._assign((dropped, None), ({*cuts, *again}, Role.REFERENCE))
        return replace(taught, stage=Stage.CONFIRMED) if taught.having(Role.REFERENCE) else taught

    def choose(self, agreeing: Collection[str]) -> Self:
        """End the learning with these candidates, unless a person has had a say meanwhile."""
        candidates = self.having(Role.CANDIDATE)
        if self.stage is not Stage.LEARNING or not candidates.issuperset(agreeing):
            return self
        chosen = self._assign((candidates, None), (agreeing, Role.REFERENCE))
        return replace(chosen, stage=Stage.PROVISIONAL)

    def start_again(self) -> Self:
        """Give up references that it chose for itself, unless a person has had a say in them."""
        if self.stage is not Stage.PROVISIONAL or self.approved:
            return self
        return self.forget()

    def forget(self) -> Self:
        """Learn anew from the next cuts."""
        return replace(self._assign((self.members, None)), stage=Stage.LEARNING)

    def call(self, cut: str, *, good: bool) -> Self:
        admitted_by = self.members[cut].admitted_by if good else None
        member = Member(Role.REFERENCE if good else None, good, admitted_by)
        return self._learning_if_emptied(replace(self, members={**self.members, cut: member}))

    def admit(self, cut: str, engineer: str) -> Self:
        return replace(self, members={**self.members, cut: Member(Role.REFERENCE, True, engineer)})

    def leave_out(
        self, outliers: Collection[str], held: Mapping[str, tuple[FaultKind, ...]]
    ) -> Self:
        """Take out the references that building the limits has set aside."""
        waiting = {
            cut: replace(self.members[cut], role=Role.HELD, would_pass=faults)
            for cut, faults in held.items()
            if cut not in outliers
        }
        members = self._assign((outliers, Role.OUTLIER)).members
        return replace(self, members={**members, **waiting})

    def roll_back(self, used: Collection[str], *, taught: bool = False) -> Self:
        """Go back to another version's references, which end any learning if they are enough.

        `taught` says whether any of them came from a teach-in.
        """
        later = self.having(Role.REFERENCE).difference(used)
        after = self._learning_if_emptied(self._assign((later, None), (used, Role.REFERENCE)))
        if after.stage is not Stage.LEARNING or len(after.having(Role.REFERENCE)) < FEWEST_TO_ALARM:
            return after
        spare = self.having(Role.CANDIDATE).difference(used)
        ended = self._assign(({*later, *spare}, None), (used, Role.REFERENCE))
        return replace(ended, stage=Stage.CONFIRMED if taught else Stage.PROVISIONAL)

    def _assign(self, *steps: tuple[Collection[str], Role | None]) -> Self:
        """Give each step's cuts its role, in turn."""
        members = dict(self.members)
        for cuts, role in steps:
            for cut in members.keys() & cuts:
                allowed = None if members[cut].called_good is False else role
                if allowed is not members[cut].role:
                    members[cut] = Member(allowed, members[cut].called_good)
        return replace(self, members=members)

    def _learning_if_emptied(self, after: Self) -> Self:
        """An operation that has lost too many references would otherwise stay blind for good."""
        count = len(after.having(Role.REFERENCE))
        lost = count < min(FEWEST_TO_ALARM, len(self.having(Role.REFERENCE)))
        return replace(after, stage=Stage.LEARNING) if lost else after
