"""Show what limits can see, by putting faults into the references that they were built from."""
