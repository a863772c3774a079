"""Pure functions from pixels to vectors: one file a family, plus segmentation and block selection."""
