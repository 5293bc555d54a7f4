"""What surrounds the stages: output folders, identity, tracking and search."""
