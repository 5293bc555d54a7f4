"""Where rows and vectors come from, and how rows are split."""
