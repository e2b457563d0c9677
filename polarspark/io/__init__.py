"""Readers, output folders and model files."""
