"""The index on disk: immutable files behind one manifest. The only code that writes to an index."""
