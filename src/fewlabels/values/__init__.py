"""What users write and pass in: ids, numbers, whole columns and arguments."""
