"""The papers' networks and optimisers."""
