"""Where images live: how each kind of root is listed and read."""
