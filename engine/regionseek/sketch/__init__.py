"""Short stand-ins for vectors, from which distances are bounded without reading the vectors.

A sketch is a vector's projection on a few leading axes, followed by the length of what remains. Two vectors are
at least as far apart as their sketches, and at most as far as the sketches with one remainder negated.
"""
