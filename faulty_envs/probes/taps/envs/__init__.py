"""The one patch on the script's envs."""
