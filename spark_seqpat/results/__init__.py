"""Results out and back: publishing, opening, browsing, comparing, and checkpoints."""
