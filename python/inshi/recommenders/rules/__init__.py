"""Reads the business rules of a recommendation, and looks up their ids."""
