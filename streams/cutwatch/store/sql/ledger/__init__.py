"""The ledger of watched time."""
