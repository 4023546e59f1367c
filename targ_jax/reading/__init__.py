"""From the files that users bring to passages: files, then blocks, then passages."""
