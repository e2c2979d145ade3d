import sys

from benchmarks.edits import main

main(sys.argv[1:] or [""])
