"""What consumes topics: the sample monitor, and the Faust app for everything slower."""
