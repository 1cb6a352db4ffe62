"""Pictures of a version, their numbers, and partial dependence."""
