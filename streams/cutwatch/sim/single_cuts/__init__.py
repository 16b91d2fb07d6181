"""Short runs of one tool with the spindle alone recorded, as in the limit-transfer paper."""
