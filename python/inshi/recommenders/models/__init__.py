"""One module for each recommender: its parameters, its features and its engine."""
