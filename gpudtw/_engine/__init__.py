"""Estimates a set of pairs, cuts it into tiles, and runs those on threads: for distances, paths and soft-DTW."""
