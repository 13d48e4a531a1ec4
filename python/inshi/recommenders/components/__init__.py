"""The parts from which every recommender is composed."""
