"""Who may ask what: the checks on every request, roles, and signing in."""
