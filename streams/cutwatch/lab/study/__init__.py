"""The limit-transfer paper's experiment, on the simulator or on a user's labelled runs."""
