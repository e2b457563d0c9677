"""Result folders, model files and the label store."""
