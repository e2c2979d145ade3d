import sys


def main():
    print("warm" if "colorsys" in sys.modules else "cold")
