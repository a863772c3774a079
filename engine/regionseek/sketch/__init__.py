"""Short stand-ins for vectors, which pick the images to score without reading their vectors.

A sketch is a vector's projection on a few leading axes, followed by the length of what remains. Two vectors are at
least as far apart as their sketches. A nominator is a FAISS index of sketches that are rounded to a few bits.
"""
