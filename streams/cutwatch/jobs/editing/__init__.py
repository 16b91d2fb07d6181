"""What people change about how a machine is watched. Each change is recorded."""
