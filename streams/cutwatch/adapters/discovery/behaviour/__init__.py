"""Which signal plays which role, told from how it behaves while a part is made. No I/O."""
