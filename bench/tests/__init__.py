"""Tests of compare.py, plot.py and the anyshmem-bench command."""
