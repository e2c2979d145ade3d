"""A tap is the one patch on a subject inside the script. Listeners subscribe to it, and it attaches with the first."""
