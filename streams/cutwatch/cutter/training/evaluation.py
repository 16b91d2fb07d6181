"""Train by a method's name, and cross-validate with runs, cutters or cutting data held out."""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass

from cutwatch.cutter.model import Model, classify
from cutwatch.cutter.recording import UNKNOWN, Example, Verdict
from cutwatch.cutter.training.folds import split
from cutwatch.cutter.training.orders import train_orders
from cutwatch.cutter.training.paper import train_paper
from cutwatch.cutter.training.survey import states_of
from cutwatch.errors import InputError

Fold = tuple[list[int], list[int]]


def train(examples: Sequence[Example], method: str) -> Model:
    """`method` is `orders`, or one of the paper's networks."""
    return train_orders(examples) if method == "orders" else train_paper(examples, method)


@dataclass(frozen=True)
class Score:
    """A method's verdict on each run, from a model that never saw it. `unknown` is wrong."""

    method: str
    examples: Sequence[Example]
    verdicts: Sequence[Verdict]

    @property
    def right(self) -> int:
        return sum(row[state] for state, row in self.confusion().items())

    def confusion(self) -> dict[str, dict[str, int]]:
        """For each true state, how many runs got each verdict."""
        states = states_of(self.examples)
        matrix = {state: dict.fromkeys((*states, UNKNOWN), 0) for state in states}
        for example, verdict in zip(self.examples, self.verdicts, strict=True):
            matrix[example.state][verdict.state] += 1
        return matrix


def folds_of(examples: Sequence[Example], hold_out: str, count: int) -> list[Fold]:
    """`hold_out` is `run`, `tool` or `cutting`."""
    states_of(examples)
    groups: Sequence[Hashable] = range(len(examples))
    if hold_out == "tool":
        groups = [example.tool for example in examples]
        if None in groups:
            raise InputError("to hold cutters out, every run needs a 'tool'")
    elif hold_out == "cutting":
        groups = [example.recording.cutting for example in examples]
    folds = list(split([example.state for example in examples], groups, count))
    if any(len({examples[run].state for run in kept}) < 2 for kept, _ in folds):
        raise InputError(
            f"held out by {hold_out}, some fold leaves fewer than two states to train on; "
            "more runs are needed"
        )
    return folds


def cross_validate(
    examples: Sequence[Example],
    method: str,
    folds: Sequence[Fold],
    on_fold: Callable[[int], None] = lambda count: None,
) -> Score:
    verdicts: dict[int, Verdict] = {}
    for kept, held in folds:
        model = train([examples[run] for run in kept], method)
        verdicts |= {run: classify(model, examples[run].recording) for run in held}
        on_fold(1)
    return Score(method, examples, [verdicts[run] for run in range(len(examples))])
