"""The parts of compare.py and plot.py."""
