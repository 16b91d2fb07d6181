"""The names of the methods, and of the paper's networks. Light enough for `--help`."""

METHODS = ("orders", "paper")
PERCEPTRONS = {f"mlp-{a}-{b}": (a, b) for a, b in ((8, 8), (8, 10), (8, 12), (10, 10))}
# Rows, columns, and whether training sees the states.
MAPS = {
    f"som-{rows}x{columns}{'-supervised' * supervised}": (rows, columns, supervised)
    for supervised in (False, True)
    for rows, columns in ((4, 4), (4, 8), (8, 8))
}
# The first is the one that the paper settles on.
NETWORKS = (*PERCEPTRONS, *MAPS)
