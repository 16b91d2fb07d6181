"""What a role tells of itself: metrics, health and logs. There is one of each for a process."""
