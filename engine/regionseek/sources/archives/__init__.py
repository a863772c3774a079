"""Files that hold images: zip, tar and Parquet. They are read in place, and nothing is unpacked."""
