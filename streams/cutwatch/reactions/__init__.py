"""The way from an alarm to the machine's PLC."""
