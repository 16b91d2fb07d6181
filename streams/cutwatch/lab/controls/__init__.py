"""A simulated lathe behind each live protocol, for trying an adapter with no machine."""
