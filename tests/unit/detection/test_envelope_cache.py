from cutwatch.detection import envelope_cache
from cutwatch.detection.envelope_cache import EnvelopeCache
from cutwatch.limits.transfer.sources import choose
from parts import part


def recipe_of(taught, catalogue):
    stream = part("A1")
    [[cut]] = (report.cuts for report in taught.check([stream]))
    choice = choose(catalogue, catalogue.machine("A1"), stream.context, cut.signature, False)
    return choice.sources, (0.2,) * 4, 0.008, 1.0, ()


def test_the_envelopes_of_a_thousand_short_cuts_are_kept_for_the_next_part(taught, catalogue):
    cache, recipe = EnvelopeCache(), recipe_of(taught, catalogue)

    first, second = ([cache.get("job", cut, recipe) for cut in range(1000)] for _ in range(2))

    assert all(one is other for one, other in zip(first, second, strict=True))


def test_a_job_too_large_for_it_keeps_its_first_cuts(taught, catalogue, monkeypatch):
    cache, recipe = EnvelopeCache(), recipe_of(taught, catalogue)
    monkeypatch.setattr(envelope_cache, "MOST_ROWS", 3 * len(cache.get("job", 0, recipe).table))

    first, second = ([cache.get("job", cut, recipe) for cut in range(5)] for _ in range(2))

    kept = [one is other for one, other in zip(first, second, strict=True)]
    assert (kept[:2], sum(kept)) == ([True, True], 3)
