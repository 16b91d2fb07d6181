"""Random streams that are reproducible and independent of each other."""

import numpy as np

from cutwatch.errors import InputError


def random_stream(seed: int, *labels: object) -> np.random.Generator:
    """A generator that depends on the seed and on every label."""
    if seed < 0:
        raise InputError(f"the seed must be 0 or more, not {seed}")
    label = "/".join(map(str, labels)).encode()
    return np.random.default_rng([seed, int.from_bytes(label)])
