collect_ignore_glob = ["*.scenario.yaml"]  # stored input, of which some fails on purpose
