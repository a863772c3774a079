"""Attach the columns of a user's table to images."""
