"""The rules for which cuts an operation's limits rest on."""

from hypothesis import given
from hypothesis import strategies as st

from cutwatch.limits.reference_set import Member, ReferenceSet, Role, Stage

CUTS = "abcdef"
some = st.sets(st.sampled_from(CUTS))
steps = st.one_of(
    st.builds(lambda cuts, old: lambda s: s.teach(cuts, replace_old=old), some, st.booleans()),
    st.builds(lambda cuts: lambda s: s.choose(cuts), some),
    st.builds(lambda cuts: lambda s: s.roll_back(cuts), some),
    st.builds(lambda cuts: lambda s: s.leave_out(cuts, {}), some),
    st.builds(lambda cut: lambda s: s.call(cut, good=True), st.sampled_from(CUTS[1:])),
)


def learning():
    return ReferenceSet("facing", Stage.LEARNING, dict.fromkeys(CUTS, Member(Role.CANDIDATE)))


@given(later=st.lists(steps, max_size=8))
def test_no_step_gives_a_role_to_a_cut_that_was_called_bad(later):
    references = learning().teach(CUTS, replace_old=False).call("a", good=False)

    for step in later:
        references = step(references)

    assert references.members["a"].role is None


def test_candidates_are_not_chosen_if_one_was_called_bad_meanwhile():
    assert learning().choose("abc").stage is Stage.PROVISIONAL
    assert learning().call("a", good=False).choose("abc").stage is Stage.LEARNING


def test_teaching_gives_outliers_another_try_and_can_replace_the_rest():
    taught = learning().teach("abcd", replace_old=False).leave_out("d", {})

    assert taught.teach("e", replace_old=False).having(Role.REFERENCE) == set("abcde")
    assert taught.teach("e", replace_old=True).having(Role.REFERENCE) == {"e"}


def test_an_admission_ends_when_the_cut_is_called_bad():
    held = learning().call("a", good=True).leave_out((), {"a": ("loss",)})
    admitted = held.admit("a", "Eve")

    assert (held.having(Role.HELD), admitted.admitted) == ({"a"}, {"a"})
    assert admitted.call("a", good=False).call("a", good=True).admitted == set()
