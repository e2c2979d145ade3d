"""Processes, their trees and time limits, on each operating system, and a private Ray."""
