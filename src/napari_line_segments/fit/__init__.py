"""The default method: one local score, and the proposals and moves that it judges."""
