"""Made-up and varied dialogues to train on."""
