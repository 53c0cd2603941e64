"""What every area builds on. It imports no area."""
