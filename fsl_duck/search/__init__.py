"""Searches for a fit subset, each written once against `objective.Objective`."""
