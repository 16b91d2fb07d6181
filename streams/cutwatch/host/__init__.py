"""Running a whole plant on one host: embedded servers, and a process for each role."""
