"""Search that needs no training: an index, topic attention over the turns, and a confidence."""
