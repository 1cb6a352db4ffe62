"""A module per library, with `forest` or `boosting` or both: from a `Trial` to its `Result`.

Rows are put in the library's own form, and imputed if it needs that, before the clock starts.
"""
