"""Truth, each member's rates inside a pipeline, and the policies that choose a member."""
