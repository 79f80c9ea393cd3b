"""Reading files and tables, in parts."""
