"""Raw text to labels. Nothing is handed on here, so that running a fastText model does not load scikit-learn."""
