"""Arrays in, models out: no HTTP, no SQL, no settings."""
