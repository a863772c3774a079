"""Thumbnails, contact sheets and figures, for the command line, notebooks and the web alike."""
