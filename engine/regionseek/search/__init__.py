"""From a query to exact hits: methods, candidates, the bound and the re-ranker."""
