"""The machine's modal state, and the moves that blocks and cycles make."""
