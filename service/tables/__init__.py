"""From files and JSON records to tables, and from their cells to a model's values."""
