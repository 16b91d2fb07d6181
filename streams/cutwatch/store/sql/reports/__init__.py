"""What reports read: the figures of a period, at a cost that the archive's size does not raise."""
