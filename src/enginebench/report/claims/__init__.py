"""What articles claim, and what others and we have measured of it."""
