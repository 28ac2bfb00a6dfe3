"""Records in, text out: terminal tables, CSV and JSON."""
