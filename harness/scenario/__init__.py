"""Read and validate scenarios."""

SUFFIXES = (".scenario.yaml", ".scenario.yml", ".scenario.json")
