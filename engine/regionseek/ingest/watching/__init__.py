"""`ingest --watch`. Events only say where to look; what has happened there is found out as in any ingest."""
