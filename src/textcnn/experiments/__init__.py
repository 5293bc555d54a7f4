"""Many runs at once: sweeps, and the search for better settings."""
