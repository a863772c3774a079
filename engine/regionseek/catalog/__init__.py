"""Which images the indexes hold: filters, look-ups by content id, and their checked pixels."""
