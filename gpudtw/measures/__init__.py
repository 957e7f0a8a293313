"""What a warping path pays, and where it may go: point costs, windows and bands."""
