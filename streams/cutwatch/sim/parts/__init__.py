"""Whole parts, one after another, on a lathe with feed axes, a driven tool and two turrets."""
