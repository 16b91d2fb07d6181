"""Whose references judge a cut, and how they are brought to its machine and its size."""
