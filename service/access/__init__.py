"""Who may call what: API keys, roles, and the gate that every request passes."""
