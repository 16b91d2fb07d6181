"""What people do with reactions: try them, read their record, and override them."""
