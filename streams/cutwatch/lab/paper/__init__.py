"""The baseline: the method of the limit-transfer paper as printed, and its offline reference.

The paper is "Transfer of Process References between Machine Tools for Online Tool Condition
Monitoring". docs/study.md lists what was chosen where it is silent.
"""
