"""Tell a milling cutter's state from motor currents. Pure: no I/O, no clock, no settings.

`signals/` measures a recording, `classifiers/` judges the measurements, and `training/` fits the
classifiers. Only `training/` imports scikit-learn; classifying needs none.
"""
