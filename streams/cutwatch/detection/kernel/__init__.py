"""The compiled kernel: one causal pass over the samples of many machines, a stage a file."""
