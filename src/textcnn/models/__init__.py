"""The networks, as plain torch modules, and the registry of their families."""
