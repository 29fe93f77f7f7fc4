"""Plain torch modules and optimisers. Imports neither Lightning nor pandas."""
