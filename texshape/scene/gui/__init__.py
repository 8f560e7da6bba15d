"""What the panels of both modules share. Loading it imports no algorithm."""
