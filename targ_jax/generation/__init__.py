"""Words a reply from its evidence, and checks it."""
