"""Finding the same thing in two images by their points: nominating by votes, and the geometric check."""
