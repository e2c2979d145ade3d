"""What a file's name says."""
