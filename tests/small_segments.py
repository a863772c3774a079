from regionseek.store import derived


def derive_from(monkeypatch, rows):
    """Segments of so many rows get the derived files that only large ones do."""
    table = [line._replace(least_rows=min(line.least_rows, rows)) for line in derived.DERIVED]
    monkeypatch.setattr(derived, "DERIVED", table)
