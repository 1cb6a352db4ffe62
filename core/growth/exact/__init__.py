"""Growth that tries every cut of the sorted rows, with surrogates: for single trees."""
