"""The family `points`: an image's most distinct spots, each with its place, scale, direction and descriptor."""
