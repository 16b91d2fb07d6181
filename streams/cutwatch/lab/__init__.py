"""What no plant runs: the demo, the study, the paper's method and simulated controls."""
