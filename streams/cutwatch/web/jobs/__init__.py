"""The pages on which an engineer runs a job: its cycle, its tools, and its machine."""
