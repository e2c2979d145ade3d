"""Many runs in search of a failure, or of its smallest form: matrix, explore, replay and shrink."""
