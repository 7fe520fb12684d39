"""Files and tables to transactions."""
