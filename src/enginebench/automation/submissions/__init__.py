"""Runs that others offer: what is published of them, how they are checked, and their pull request."""
