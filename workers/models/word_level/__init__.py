"""What skip-gram, CBOW and Collobert & Weston share: they learn from windows over a corpus."""
