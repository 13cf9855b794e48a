"""What the figures of all studies share. Importing any of its modules but `files` imports Matplotlib."""
