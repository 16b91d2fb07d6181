"""Looking after a plant: doctor, backup, retention, exports and plots."""
