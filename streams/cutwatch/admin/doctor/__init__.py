"""`cutwatch doctor`: check a plant from end to end."""
