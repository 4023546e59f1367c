"""Model-written true and false replies, on which the verifier is scored."""
