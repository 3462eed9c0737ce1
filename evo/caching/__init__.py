"""Keep compiled programs between commands."""
