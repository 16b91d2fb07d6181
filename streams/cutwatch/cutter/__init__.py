"""Tell a milling cutter's state from motor currents. Pure: no I/O, no clock, no settings.

Only `training`, `paper_training` and `evaluation` import scikit-learn; classifying needs none.
"""
