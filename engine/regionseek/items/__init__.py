"""Images that are no files: added and deleted by key, with their bytes kept in the index."""
