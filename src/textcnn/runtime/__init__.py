"""All that prediction needs. Imports are relative, so that an exported model can carry this package as it is."""
