"""How the script acts, as *steered* twins show it. `steered.py` makes them, and each other file asks one question."""
