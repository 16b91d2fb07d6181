"""Tool life."""
