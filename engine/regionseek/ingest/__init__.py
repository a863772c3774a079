"""Walk folders, plan the difference, run batches on an executor, commit."""
