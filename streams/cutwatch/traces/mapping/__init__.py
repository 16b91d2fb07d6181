"""Which of a file's signals plays which role, and in which unit."""
